# SPDX-License-Identifier: Apache-2.0
"""The files that the project adds to the base wheel, or regenerates in it."""

from collections.abc import Callable
import re

from vec_build import public_api
from vec_build import system
from vec_build import work_tree
from vec_build.project import Project

LIBRARY = "tensorflow/libtensorflow_vectorized.so"

_DEVELOPMENT_ONLY = re.compile(
    r".*(_test|_test_base|_test_util|_benchmark)\.py"
    r"|.*/(\w*(tests|testing|benchmarks))/.*"
)

# Stock loads tensorflow/core/kernels/*.so, but only from a directory that looks
# like site-packages, which `pip install --target` does not give.
_LOAD_BEFORE = b"# Load all plugin libraries from site-packages"
_LOAD = f"""\
# Load the ops and kernels for vectorized input pipelines.
from tensorflow.python.framework import load_library as _ll
_ll.load_library(
    _os.path.join(_os.path.dirname(__file__), "{LIBRARY.split("/")[-1]}"))

""".encode()


def _sources(project: Project, development: bool) -> dict[str, bytes]:
  return {
      path: (project.root / path).read_bytes()
      for path in work_tree.python_files(project.root)
      if not path.startswith("tensorflow/tools/")
      and bool(_DEVELOPMENT_ONLY.fullmatch(path)) == development
  }


def _exists(path: str, original: Callable[[str], bytes]) -> bool:
  try:
    original(path)
  except (KeyError, FileNotFoundError):
    return False
  return True


def files(
    project: Project, original: Callable[[str], bytes], tests: bool = False
) -> dict[str, bytes]:
  """Returns the contents of the files, by their paths in the wheel.

  Args:
    project: The checkout.
    original: Reads a file of the base wheel.
    tests: Whether to include tests, benchmarks and their helpers.
  """
  shipped = _sources(project, development=False)
  added = dict(shipped)
  if tests:
    added.update(_sources(project, development=True))
  for file in project.native.rglob("*.*"):
    added[str(file.relative_to(project.native))] = file.read_bytes()
  for path in list(added):
    if _exists(path, original):
      raise system.BuildError(
          f"{path} would replace upstream's file: change that with a patch."
      )
    while (path := path.rpartition("/")[0]) and not _exists(
        f"{path}/__init__.py", original
    ):
      added.setdefault(f"{path}/__init__.py", b"")
  added.update(public_api.extend(shipped, original))
  if LIBRARY in added:
    init = original("tensorflow/__init__.py")
    if init.count(_LOAD_BEFORE) != 1:
      raise system.BuildError(
          f"Expected {_LOAD_BEFORE.decode()!r} once in tensorflow/__init__.py."
      )
    added["tensorflow/__init__.py"] = init.replace(
        _LOAD_BEFORE, _LOAD + _LOAD_BEFORE
    )
  return added
