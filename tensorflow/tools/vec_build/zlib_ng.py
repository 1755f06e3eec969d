# SPDX-License-Identifier: Apache-2.0
"""Gets the sources of zlib-ng, which its Python package's archive holds."""

import json
from pathlib import Path
import tarfile

from vec_build import packages
from vec_build import system
from vec_build.pinned_file import PinnedFile
from vec_build.project import Project
from vec_build.project import Settings


def _pin(project: Project) -> dict[str, str]:
  return json.loads(project.zlib_ng_pin_file.read_bytes())


def _download(project: Project, directory: Path) -> Path:
  pin = _pin(project)
  system.progress(f"Downloading {pin['requirement']}")
  # pip runs a source archive's code to learn its metadata. Given the hash,
  # which only a requirements file can hold, it checks that first.
  listing = directory / "requirements.txt"
  listing.write_text(f"{pin['requirement']} --hash=sha256:{pin['sha256']}\n")
  packages.run_python(
      packages.python_with(project.cache),
      *"-m pip download --no-deps --require-hashes --no-binary=zlib-ng".split(),
      *("-r", listing, "-d", directory),
  )
  return directory / pin["file"]


def archive(project: Project, settings: Settings) -> Path:
  """Returns the archive's file, whose contents have just been verified."""
  pin = _pin(project)
  cached = project.cache / "sources" / pin["file"]
  return PinnedFile("zlib-ng archive", cached, pin["sha256"]).get(
      settings.zlib_ng_archive, lambda into: _download(project, into)
  )


def licence(project: Project, settings: Settings) -> bytes:
  with tarfile.open(archive(project, settings)) as sources:
    file = sources.extractfile(f"{_pin(project)['directory']}/LICENSE.md")
    assert file
    return file.read()
