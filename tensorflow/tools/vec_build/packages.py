# SPDX-License-Identifier: Apache-2.0
"""Gets tools from PyPI and conda-forge, into the user's cache."""

import hashlib
import os
from pathlib import Path
import sys

from vec_build import system

_RATTLER = "py-rattler==0.30.0"

_CONDA_INSTALL = """
import asyncio, os, rattler, sys

async def install(prefix, *specs):
  machine = rattler.VirtualPackage.detect()
  found = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
  await rattler.install(found, prefix)

asyncio.run(install(*sys.argv[1:]))
os._exit(0)  # Its threads can crash the interpreter's shutdown.
"""


def run_python(python: str | Path, *args: str | Path) -> None:
  """Runs a Python outside the isolation that pip puts a build backend in."""
  hidden = ("PYTHONPATH", "PYTHONNOUSERSITE", "PIP_BUILD_TRACKER")
  env = {k: v for k, v in os.environ.items() if k not in hidden}
  system.run(python, *args, env=env, show=True)


def _directory(cache: Path, *contents: str) -> Path:
  key = hashlib.sha256("\n".join(contents).encode()).hexdigest()
  return cache / "tools" / key[:16]


def python_with(cache: Path, *requirements: str) -> Path:
  """Returns the Python of an environment that has pip and `requirements`."""
  prefix = _directory(cache, sys.base_prefix, sys.version, *requirements)
  python = prefix / "bin/python"
  with system.locked(prefix):
    if not (prefix / "complete").exists():
      run_python(sys.executable, "-m", "venv", "--clear", prefix)
      if requirements:
        system.progress(f"Installing {', '.join(requirements)}")
        run_python(python, "-m", "pip", "install", "--quiet", *requirements)
      (prefix / "complete").touch()
  return python


def conda_prefix(cache: Path, *specs: str) -> Path:
  """Returns a directory in which conda-forge's `specs` are installed."""
  prefix = _directory(cache, *specs)
  with system.locked(prefix):
    if not (prefix / "complete").exists():
      python = python_with(cache, _RATTLER)
      system.progress(f"Installing {', '.join(specs)} from conda-forge")
      run_python(python, "-c", _CONDA_INSTALL, prefix, *specs)
      (prefix / "complete").touch()
  return prefix
