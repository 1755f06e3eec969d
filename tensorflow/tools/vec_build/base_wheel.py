# SPDX-License-Identifier: Apache-2.0
"""Finds, verifies and unpacks the official wheel that ours is made from."""

import dataclasses
import json
from pathlib import Path
import platform
import sys
import sysconfig
import zipfile

from vec_build import packages
from vec_build import system
from vec_build.pinned_file import PinnedFile
from vec_build.project import Project
from vec_build.project import Settings


def download(
    cache: Path, requirement: str, directory: Path, *options: str
) -> Path:
  """Downloads one wheel into an empty directory, from pip's package index."""
  system.progress(f"Downloading {requirement}")
  pip = (packages.python_with(cache), "-m", "pip", "download", "--no-deps")
  packages.run_python(
      *pip, "--only-binary=:all:", "-d", directory, *options, requirement
  )
  (wheel,) = directory.glob("*.whl")
  return wheel


@dataclasses.dataclass(frozen=True)
class BaseWheel:
  """The pinned wheel for this Python. It is fetched when first needed."""

  project: Project
  settings: Settings
  name: str
  digest: str

  @classmethod
  def select(cls, project: Project, settings: Settings) -> "BaseWheel":
    """Returns the wheel that `settings` ask for."""
    pins = json.loads(project.pin_file.read_bytes())["sha256"]
    python = f"cp{sysconfig.get_config_var('py_version_nodot')}"
    prefix = (
        f"{settings.base.replace('-', '_')}-{project.version}-{python}-"
        f"{python}{sys.abiflags}-many{sys.platform}"
    )
    for name, digest in pins.items():
      if name.startswith(prefix) and name.endswith(f"{platform.machine()}.whl"):
        return cls(project, settings, name, digest)
    raise system.BuildError(
        f"No {settings.base} {project.version} wheel is pinned for Python"
        f" {platform.python_version()} on {sys.platform} {platform.machine()}."
        f" {project.pin_file} lists those that are."
    )

  @property
  def distribution(self) -> str:
    """The project's name, as it is spelled in file names."""
    return self.name.partition("-")[0]

  @property
  def platform_tag(self) -> str:
    return self.name.removesuffix(".whl").rpartition("-")[2]

  @property
  def our_version(self) -> str:
    """The version of the wheel that is made from this one."""
    return f"{self.project.version}+{self.settings.local_version}"

  def archive(self) -> Path:
    """Returns the wheel's file, whose contents have just been verified."""
    cache = self.project.cache
    requirement = f"{self.settings.base}==={self.project.version}"
    file = PinnedFile("base wheel", cache / "wheels" / self.name, self.digest)
    return file.get(
        self.settings.base_wheel,
        lambda directory: download(cache, requirement, directory),
    )

  def unpacked(self) -> Path:
    """Returns a directory with the wheel's files, fit for `PYTHONPATH`."""
    path = self.project.cache / "unpacked" / self.digest[:16]
    with system.locked(path):
      if not path.exists():
        archive = self.archive()
        system.progress(f"Unpacking {self.name}")
        with system.staged(path) as draft, zipfile.ZipFile(archive) as wheel:
          wheel.extractall(draft)
    return path
