# SPDX-License-Identifier: Apache-2.0
"""Where things are in a checkout, and the settings of a build."""

from collections.abc import Mapping
import dataclasses
import json
import os
from pathlib import Path
import re

from vec_build import system

ROOT = Path(__file__).resolve().parents[3]
BASES = ("tensorflow-cpu", "tensorflow")
TOOLCHAINS = ("system", "manylinux")


@dataclasses.dataclass(frozen=True)
class Settings:
  """What `configure.py` and pip's `--config-settings` choose."""

  base: str = BASES[0]
  base_wheel: str = ""
  local_version: str = "vec.1"
  toolchain: str = TOOLCHAINS[0]

  @classmethod
  def parse(cls, values: Mapping[str, object]) -> "Settings":
    """Returns the settings that a user's `values` name, once checked."""
    known = [field.name for field in dataclasses.fields(cls)]
    given = {}
    for key, value in values.items():
      name = key.lstrip("-").replace("-", "_")
      if name not in known:
        raise system.BuildError(
            f"Unknown setting {key!r}: expected one of {', '.join(known)}."
        )
      if not isinstance(value, str):
        raise system.BuildError(f"{key} takes one value, got {value!r}.")
      given[name] = value
    if given.get("base_wheel"):
      wheel = Path(given["base_wheel"]).expanduser().absolute()
      given["base_wheel"] = str(wheel)
      if wheel.name.startswith("tensorflow-"):
        given.setdefault("base", "tensorflow")
    settings = cls(**given)
    for name, choices in (("base", BASES), ("toolchain", TOOLCHAINS)):
      if getattr(settings, name) not in choices:
        raise system.BuildError(
            f"{name} must be {' or '.join(choices)}, got {given[name]!r}."
        )
    label = settings.local_version
    if not re.fullmatch(r"[A-Za-z0-9]+([-_.][A-Za-z0-9]+)*", label):
      raise system.BuildError(
          "local_version must be letters and digits separated by dots, such as"
          f" acme.3, got {label!r}."
      )
    # PEP 440's normal form, which a wheel's file name must have.
    parts = re.split(r"[-_.]", label.lower())
    label = ".".join(str(int(p)) if p.isdigit() else p for p in parts)
    return dataclasses.replace(settings, local_version=label)


def _user_cache() -> Path:
  home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
  return Path(home, "tensorflow-vec").absolute()


@dataclasses.dataclass(frozen=True)
class Project:
  """A checkout, and the cache that it shares with the user's other ones."""

  root: Path = ROOT
  cache: Path = dataclasses.field(default_factory=_user_cache)

  @property
  def pin_file(self) -> Path:
    return self.root / "third_party/tensorflow/base.json"

  @property
  def patches(self) -> Path:
    return self.root / "third_party/tensorflow/patches"

  @property
  def work_tree(self) -> Path:
    return self.root / "build/upstream"

  @property
  def native(self) -> Path:
    """What the last C++ build made, laid out as in the wheel."""
    return self.root / "build/native"

  @property
  def venv(self) -> Path:
    return self.root / ".venv"

  @property
  def version(self) -> str:
    """The TensorFlow release that the project is based on."""
    return json.loads(self.pin_file.read_bytes())["version"]

  @property
  def _settings_file(self) -> Path:
    return self.root / "build/settings.json"

  def load_settings(self) -> Settings:
    if not self._settings_file.exists():
      return Settings()
    return Settings.parse(json.loads(self._settings_file.read_bytes()))

  def save_settings(self, settings: Settings) -> None:
    text = json.dumps(dataclasses.asdict(settings), indent=2) + "\n"
    system.write(self._settings_file, text.encode())
