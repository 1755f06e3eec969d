# SPDX-License-Identifier: Apache-2.0
"""The PEP 517 build backend, which pip calls."""

from collections.abc import Mapping
import gzip
import io
import os
from pathlib import Path
import tarfile

from vec_build import system
from vec_build import wheel
from vec_build.base_wheel import BaseWheel
from vec_build.project import FILE_SETTINGS
from vec_build.project import Project
from vec_build.project import SETTINGS_FILE

# The earliest time that tools which turn an archive into a zip accept.
_YEAR_1980 = 315619200


def _base(config_settings: Mapping[str, object] | None) -> BaseWheel:
  project = Project()
  settings = project.load_settings().updated(config_settings or {})
  return BaseWheel.select(project, settings)


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, object] | None = None,
    metadata_directory: str | None = None,
) -> str:
  del metadata_directory  # Unused.
  with system.errors_reported():
    return wheel.build(_base(config_settings), Path(wheel_directory)).name


def build_sdist(
    sdist_directory: str, config_settings: Mapping[str, object] | None = None
) -> str:
  """Packs the sources, with the settings that give the sdist its name."""
  with system.errors_reported():
    base = _base(config_settings)
    root = base.project.root
    files = {path: (root / path).read_bytes() for path in base.project.files()}
    files["PKG-INFO"] = wheel.metadata(base)
    portable = base.settings.updated(dict.fromkeys(FILE_SETTINGS, ""))
    files[SETTINGS_FILE] = portable.to_json()
  name = f"{base.distribution}-{base.our_version}"
  packed = io.BytesIO()
  with tarfile.open(fileobj=packed, mode="w") as archive:
    for path, content in sorted(files.items()):
      member = tarfile.TarInfo(f"{name}/{path}")
      member.size, member.mtime = len(content), _YEAR_1980
      member.mode = 0o755 if os.access(root / path, os.X_OK) else 0o644
      archive.addfile(member, io.BytesIO(content))
  target = Path(sdist_directory, f"{name}.tar.gz")
  system.write(target, gzip.compress(packed.getvalue(), mtime=0))
  return target.name
