# SPDX-License-Identifier: Apache-2.0
"""Where things are in a checkout, and the settings of a build."""

from collections.abc import Mapping
import dataclasses
import json
import os
from pathlib import Path
import re
import tempfile
from typing import Any

from vec_build import system

ROOT = Path(__file__).resolve().parents[3]
BASES = ("tensorflow-cpu", "tensorflow")
TOOLCHAINS = ("system", "manylinux")
SETTINGS_FILE = "build/settings.json"
# The settings that name a file on this machine.
FILE_SETTINGS = ("base_wheel", "zlib_ng_archive")

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


def _boolean(key: str, value: object) -> bool:
  text = str(value).lower()
  if text not in _BOOLEANS:
    raise system.BuildError(
        f"{key} must be true, false, 1 or 0, got {value!r}."
    )
  return _BOOLEANS[text]


@dataclasses.dataclass(frozen=True)
class Settings:
  """What `configure.py` and pip's `--config-settings` choose."""

  base: str = BASES[0]
  base_wheel: str = ""
  local_version: str = "vec.1"
  toolchain: str = TOOLCHAINS[0]
  vectorize_by_default: bool = False
  zlib_ng_archive: str = ""

  def updated(self, values: Mapping[str, object]) -> "Settings":
    """Returns these settings with a user's `values` in them, once checked."""
    known = [field.name for field in dataclasses.fields(self)]
    given: dict[str, Any] = {}
    for key, value in values.items():
      name = key.lstrip("-").replace("-", "_")
      if name not in known:
        raise system.BuildError(
            f"Unknown setting {key!r}: expected one of {', '.join(known)}."
        )
      if isinstance(getattr(self, name), bool):
        value = _boolean(key, value)
      elif not isinstance(value, str):
        raise system.BuildError(f"{key} takes one value, got {value!r}.")
      given[name] = value
    for name in FILE_SETTINGS:
      if given.get(name):
        given[name] = str(Path(given[name]).expanduser().absolute())
    if given.get("base_wheel"):
      named = Path(given["base_wheel"]).name.partition("-")[0].replace("_", "-")
      if named in BASES:
        given.setdefault("base", named)
    elif given.get("base", self.base) != self.base:
      given["base_wheel"] = ""
    settings = dataclasses.replace(self, **given)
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

  def to_json(self) -> bytes:
    return json.dumps(dataclasses.asdict(self), indent=2).encode() + b"\n"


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
  def zlib_ng_pin_file(self) -> Path:
    return self.root / "third_party/zlib_ng/pin.json"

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

  def files(self) -> list[str]:
    """Returns the paths of all the files that .gitignore does not name."""
    # With an empty index, so that an unpacked archive serves like a clone.
    with tempfile.TemporaryDirectory() as empty:
      system.git(Path(empty), "init")
      listing = system.git(
          self.root,
          *"ls-files -z --others --exclude-standard".split(),
          GIT_DIR=f"{empty}/.git",
      )
    paths = listing.split("\0")
    return sorted(path for path in paths if (self.root / path).is_file())

  def load_settings(self) -> Settings:
    """Returns what `configure.py` last saved, or the defaults."""
    path = self.root / SETTINGS_FILE
    if not path.exists():
      return Settings()
    return Settings().updated(json.loads(path.read_bytes()))

  def save_settings(self, settings: Settings) -> None:
    system.write(self.root / SETTINGS_FILE, settings.to_json())
