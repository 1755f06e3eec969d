# SPDX-License-Identifier: Apache-2.0
"""Moves the project to another TensorFlow release."""

from collections.abc import Callable
import json
from pathlib import Path
import re
import tempfile
import zipfile

from vec_build import base_wheel
from vec_build import environment
from vec_build import overlay
from vec_build import pinned_file
from vec_build import series
from vec_build import system
from vec_build.base_wheel import BaseWheel
from vec_build.project import BASES

_COPIED_BEHAVIOURS = "docs/copied_behaviours.md"


def faults(base: BaseWheel, original: Callable[[str], bytes]) -> list[str]:
  """Returns a message for each part of the project that does not fit a release.

  Args:
    base: The present base.
    original: Reads a file of the other release's wheel.
  """
  found = []
  patched: dict[str, bytes] = {}
  for name, patch in series.read(base.project.patches).items():
    try:
      patched |= series.apply({name: patch}, original, patched)
    except system.BuildError as error:
      found.append(str(error))
  try:
    overlay.files(base, original, patched, {overlay.LIBRARY: b""})
  except system.BuildError as error:
    found.append(str(error))
  return found


def _pins(cache: Path, version: str, wheel: Path) -> dict[str, str]:
  """Returns the digests of a release's wheels, for each Python and base."""
  with zipfile.ZipFile(wheel) as archive:
    (path,) = [n for n in archive.namelist() if n.endswith("-info/METADATA")]
    pythons = re.findall(r"Python :: (3\.\d+)", archive.read(path).decode())
  pins = {}
  for name in BASES:
    for python in pythons:
      options = ("--no-cache-dir", f"--python-version={python}")
      with tempfile.TemporaryDirectory() as scratch:
        requirement = f"{name}==={version}"
        file = base_wheel.download(cache, requirement, Path(scratch), *options)
        pins[file.name] = pinned_file.sha256(file)
  return pins


def run(base: BaseWheel, version: str, dry_run: bool) -> None:
  """Reports what no longer fits `version`, and moves to it unless `dry_run`."""
  project = base.project
  with tempfile.TemporaryDirectory() as scratch:
    requirement = f"{base.settings.base}==={version}"
    wheel = base_wheel.download(project.cache, requirement, Path(scratch))
    with zipfile.ZipFile(wheel) as archive:
      found = faults(base, archive.read)
    print("\n".join(found) or f"Every patch applies to {version}.", flush=True)
    print(f"Check {version} against {_COPIED_BEHAVIOURS}.", flush=True)
    if dry_run:
      if found:
        raise system.BuildError(f"The above must be mended for {version}.")
      return
    tree = environment.open_work_tree(base)
    tree.export_series()
    pins = {"version": version, "sha256": _pins(project.cache, version, wheel)}
  system.write(project.pin_file, json.dumps(pins, indent=2).encode() + b"\n")
  settings = base.settings.updated({"base_wheel": ""})
  project.save_settings(settings)
  tree.move_to(BaseWheel.select(project, settings).unpacked(), version)
  tree.export_series()
  system.progress(f"The project is now based on {version}: run ci/test.sh")
