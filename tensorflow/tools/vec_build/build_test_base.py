# SPDX-License-Identifier: Apache-2.0
"""A miniature of the project and its base wheel, which builds in no time."""

import difflib
import io
import json
import logging
import os
from pathlib import Path
import platform
import shutil
import sys
import tarfile
import zipfile

from absl.testing import parameterized
from wheel import wheelfile

from vec_build import base_wheel
from vec_build import pinned_file
from vec_build import project
from vec_build import series
from vec_build import system

logging.getLogger("wheel").setLevel(logging.WARNING)

PYTHON = f"cp{sys.version_info.major}{sys.version_info.minor}"
TAG = f"{PYTHON}-{PYTHON}-manylinux_2_27_{platform.machine()}"
MODULE = "tensorflow/python/numbers.py"
NUMBERS = "".join(f"n{i} = {i}\n" for i in range(30))

_API = "import sys as _sys\n"
_API_PACKAGES = [
    "",
    "/io",
    *(f"/compat/v{i}{io}" for i in "12" for io in ("", "/io")),
    *(f"/compat/v{i}/compat/v{j}" for i in "12" for j in "12"),
]
UPSTREAM = {
    "tensorflow/__init__.py": (
        f"{_API}import os as _os\n"
        "# Load all plugin libraries from site-packages\n"
    ),
    "tensorflow/THIRD_PARTY_NOTICES.txt": "Notices.\n",
    "tensorflow/python/__init__.py": "",
    "tensorflow/python/framework/load_library.py": "load_library = print\n",
    "tensorflow/python/platform/build_info.py": "build_info = {}",
    MODULE: NUMBERS,
    **{f"tensorflow/_api/v2{p}/__init__.py": _API for p in _API_PACKAGES},
}

_BAZEL = """#!/bin/sh
test "$1" = --version && exec echo "bazel $(cat .bazelversion)- (@non-git)"
test -e compile_error && exit 1
mkdir -p bazel-bin/tensorflow/tools/vec_build
echo library > bazel-bin/tensorflow/tools/vec_build/libtensorflow_vectorized.so
mkdir -p bazel-bin/tensorflow/python/data/iteration
echo module > bazel-bin/tensorflow/python/data/iteration/_pywrap_eager_next.so
"""


def make_wheel(directory, name="tensorflow_cpu", version="2.22.0", files=None):
  info = f"{name}-{version}.dist-info"
  files = {
      f"{info}/METADATA": (
          f"Metadata-Version: 2.4\nName: {name}\nVersion: {version}\n"
          f"Classifier: Programming Language :: Python :: 3.{PYTHON[3:]}\n"
          "\nVersion: of the description.\n"
      ),
      f"{info}/WHEEL": (
          f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {TAG}\n"
      ),
      **(files or UPSTREAM),
  }
  path = directory / f"{name}-{version}-{TAG}.whl"
  with wheelfile.WheelFile(path, "w") as archive:
    zipfile.ZipFile.writestr(archive, "tensorflow/", "")  # Not for RECORD.
    for member, text in files.items():
      archive.writestr(member, text)
  return path


def make_zlib_ng(path, licence="zlib-ng's licence.\n"):
  """Writes a source archive. Running its code leaves `ran` beside it."""
  backend = f"""
import pathlib
pathlib.Path({str(path.with_name("ran"))!r}).touch()
def prepare_metadata_for_build_wheel(directory, config_settings=None):
  info = pathlib.Path(directory, "zlib_ng-1.dist-info")
  info.mkdir()
  fields = "Metadata-Version: 2.1", "Name: zlib-ng", "Version: 1"
  (info / "METADATA").write_text("\\n".join(fields))
  return info.name
"""
  files = {
      "pyproject.toml": (
          '[build-system]\nrequires = []\nbuild-backend = "backend"\n'
          'backend-path = ["."]\n'
      ),
      "backend.py": backend,
      "c/LICENSE.md": licence,
  }
  path.parent.mkdir(parents=True, exist_ok=True)
  with tarfile.open(path, "w:gz") as archive:
    for name, text in files.items():
      member = tarfile.TarInfo(f"zlib_ng-1/{name}")
      member.size = len(text.encode())
      archive.addfile(member, io.BytesIO(text.encode()))
  return path


def make_patch(subject, before, after, path=MODULE):
  lines = (text.splitlines(keepends=True) for text in (before, after))
  diff = "".join(difflib.unified_diff(*lines, f"a/{path}", f"b/{path}"))
  return (
      f"From: Tests <tests@invalid>\nSubject: {subject}\n\nWhy.\n\n"
      f"diff --git a/{path} b/{path}\n{diff}"
  )


class BuildTestBase(parameterized.TestCase):
  """Gives each test a project with one patch, and a stand-in for Bazel."""

  def setUp(self):
    super().setUp()
    self.scratch = Path(self.create_tempdir()) / "a $pace's"
    root = self.scratch / "project"
    for name in ("tensorflow/tools", "ci"):
      ignore = shutil.ignore_patterns("__pycache__")
      shutil.copytree(project.ROOT / name, root / name, ignore=ignore)
    for name in ".bazelversion .gitignore LICENSE configure.py".split():
      shutil.copy(project.ROOT / name, root)
    shutil.copy(project.ROOT / "pyproject.toml", root)
    system.write(self.scratch / "bin/bazel", _BAZEL.encode())
    (self.scratch / "bin/bazel").chmod(0o755)
    variables = {
        "PATH": f"{self.scratch / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(self.scratch / "cache"),
        "PIP_NO_INDEX": "1",
        "PYTHONPATH": "",
    }
    for name, value in variables.items():
      self.set_variable(name, value)
    self.project = project.Project(root)
    self.wheel = make_wheel(self.scratch)
    self.cuda_wheel = make_wheel(self.scratch, "tensorflow")
    wheels = self.wheel, self.cuda_wheel
    pins = {wheel.name: pinned_file.sha256(wheel) for wheel in wheels}
    pin = json.dumps({"version": "2.22.0", "sha256": pins})
    system.write(self.project.pin_file, pin.encode())
    # As after an earlier download.
    self.zlib_ng = make_zlib_ng(self.project.cache / "sources/zlib_ng-1.tar.gz")
    pin = {
        "requirement": "zlib-ng==1",
        "file": self.zlib_ng.name,
        "sha256": pinned_file.sha256(self.zlib_ng),
        "directory": "zlib_ng-1/c",
    }
    system.write(self.project.zlib_ng_pin_file, json.dumps(pin).encode())
    system.write(self.project.patches / "series", b"")
    self.add_patch("one", "n1 = 1\n", "n1 = 'one'\n")
    self.write("tensorflow/python/ours/added.py", "ADDED = 1\n")

  def set_variable(self, name, value):
    """Sets one variable of the environment until the test ends."""
    if name in os.environ:
      self.addCleanup(os.environ.__setitem__, name, os.environ[name])
    else:
      self.addCleanup(os.environ.pop, name, None)
    os.environ[name] = value

  def write(self, path, text):
    system.write(self.project.root / path, text.encode())

  def add_patch(self, name, old, new, before=NUMBERS):
    patch = make_patch(name, before, before.replace(old, new))
    patches = {**series.read(self.project.patches), f"{name}.patch": patch}
    series.write(self.project.patches, patches)

  def base(self, **values):
    values = {"base_wheel": str(self.wheel), **values}
    settings = project.Settings().updated(values)
    return base_wheel.BaseWheel.select(self.project, settings)

  def fails(self, pattern):
    return self.assertRaisesRegex(system.BuildError, pattern)
