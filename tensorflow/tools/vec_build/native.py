# SPDX-License-Identifier: Apache-2.0
"""Compiles the C++ with Bazel, and generates the ops' Python wrappers."""

from collections.abc import Mapping
import contextlib
import os
from pathlib import Path
import re
import shlex
import shutil
import sys

from vec_build import overlay
from vec_build import packages
from vec_build import system
from vec_build import toolchain
from vec_build import zlib_ng
from vec_build.base_wheel import BaseWheel
from vec_build.project import Project

_TOOLS = "tensorflow/tools/vec_build"
_OPS = "tensorflow/core/ops/vectorized"
_API_DEFS = "tensorflow/core/api_def/vectorized"


def configure(base: BaseWheel) -> None:
  """Writes the part of Bazel's options that depends on the machine."""
  project = base.project
  inflater = zlib_ng.archive(project, base.settings)
  options = [
      *toolchain.bazel_options(project, base.settings),
      f"--repo_env=TF_BASE_WHEEL_DIR={base.unpacked()}",
      f"--repo_env=TF_ZLIB_NG_ARCHIVE={inflater}",
      f"--disk_cache={project.cache / 'bazel'}",
  ]
  text = "".join(f"build {shlex.quote(option)}\n" for option in options)
  system.write(project.root / ".tf_configure.bazelrc", text.encode())


def bazel(base: BaseWheel, *args: str) -> None:
  """Runs the Bazel on PATH if it is the right one, or else conda-forge's."""
  configure(base)
  project = base.project
  version = (project.root / ".bazelversion").read_text("utf-8").strip()
  env = dict(os.environ)
  program = None
  with contextlib.suppress(system.BuildError):
    found = system.run("bazel", "--version", cwd=project.root)
    if re.search(rf"(?m)^bazel {re.escape(version)}(?![\w.])", found):
      program = Path(shutil.which("bazel") or "bazel")
  if not program:
    specs = (f"bazel =={version}", "openjdk 21.*")
    prefix = packages.conda_prefix(project.cache, *specs)
    program = prefix / "bin/bazel"
  # Conda's Bazel brings no Java of its own, but has one installed beside it.
  java = program.resolve().parents[1] / "lib/jvm"
  if (java / "bin/java").exists():
    env["JAVA_HOME"] = str(java)
  # Without --batch, a server would stay behind and hold our output open.
  system.run(program, "--batch", *args, cwd=project.root, env=env, show=True)


def build(base: BaseWheel) -> dict[str, bytes]:
  """Returns the libraries and the generated wrappers, by their wheel paths."""
  project = base.project
  ops = sorted(path.stem for path in (project.root / _OPS).glob("*_ops.cc"))
  library = Path(overlay.LIBRARY).name
  system.progress("Compiling the ops and kernels")
  bazel(
      base,
      "build",
      "--show_result=0",
      f"//{_TOOLS}:{library}",
      "//" + ":".join(overlay.EXTENSION.rsplit("/", 1)),
      f"//{_TOOLS}:op_wrappers.so",
      *(f"//{_OPS}:{name}.so" for name in ops),
  )
  built = project.root / "bazel-bin"
  files = {
      overlay.LIBRARY: (built / _TOOLS / library).read_bytes(),
      overlay.EXTENSION: (built / overlay.EXTENSION).read_bytes(),
  }
  for name in ops:
    files[f"tensorflow/python/ops/gen_{name}.py"] = system.run(
        sys.executable,
        "-I",
        Path(__file__).with_name("op_wrappers.py"),
        base.unpacked(),
        built / _TOOLS / "op_wrappers.so",
        built / _OPS / f"{name}.so",
        project.root / _API_DEFS,
    ).encode()
  return files


def save(project: Project, files: Mapping[str, bytes]) -> None:
  """Keeps what `build` made, for edits to Python files to be tried with."""
  shutil.rmtree(project.native, ignore_errors=True)
  for path, content in files.items():
    system.write(project.native / path, content)


def saved(project: Project) -> dict[str, bytes]:
  return {
      str(file.relative_to(project.native)): file.read_bytes()
      for file in project.native.rglob("*.*")
  }


def is_stale(project: Project) -> bool:
  """Returns whether a C++ source has changed since the last `save`."""
  library = project.native / overlay.LIBRARY
  extension = (project.root / overlay.EXTENSION).parent
  sources = [
      project.pin_file,
      *project.zlib_ng_pin_file.parent.glob("*"),
      *(project.root / "tensorflow/core").rglob("*"),
      *(path for path in extension.glob("*") if path.suffix in (".cc", ".h")),
  ]
  return not library.exists() or any(
      source.stat().st_mtime > library.stat().st_mtime for source in sources
  )
