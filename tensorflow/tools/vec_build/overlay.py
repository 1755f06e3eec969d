# SPDX-License-Identifier: Apache-2.0
"""The files that the project adds to the base wheel, or regenerates in it."""

from collections.abc import Callable, Mapping
import hashlib
import re

from vec_build import public_api
from vec_build import system
from vec_build import work_tree
from vec_build.base_wheel import BaseWheel
from vec_build.project import Project

LIBRARY = "tensorflow/libtensorflow_vectorized.so"
EXTENSION = "tensorflow/python/data/iteration/_pywrap_eager_next.so"
_INIT = "tensorflow/__init__.py"
_BUILD_INFO = "tensorflow/python/platform/build_info.py"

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
_vectorized_library = _os.path.join(
    _os.path.dirname(__file__), "{LIBRARY.split("/")[-1]}")
_ll.load_library(_vectorized_library)
""".encode()
_SWITCH_ON = b"""\
import ctypes as _ctypes
_ctypes.CDLL(_vectorized_library).TF_VectorizeByDefault()
"""


def is_shipped(path: str) -> bool:
  return not _DEVELOPMENT_ONLY.fullmatch(path)


def _sources(project: Project, development: bool) -> dict[str, bytes]:
  return {
      path: (project.root / path).read_bytes()
      for path in work_tree.python_files(project.root)
      if not path.startswith("tensorflow/tools/")
      and is_shipped(path) != development
  }


def _exists(path: str, original: Callable[[str], bytes]) -> bool:
  try:
    original(path)
  except (KeyError, FileNotFoundError):
    return False
  return True


def _added(
    sources: Mapping[str, bytes], original: Callable[[str], bytes]
) -> dict[str, bytes]:
  """Returns new files, with an `__init__.py` for each new directory."""
  added = dict(sources)
  for path in sources:
    if _exists(path, original):
      raise system.BuildError(
          f"{path} would replace upstream's file: change that with a patch."
      )
    while (path := path.rpartition("/")[0]) and not _exists(
        f"{path}/__init__.py", original
    ):
      added.setdefault(f"{path}/__init__.py", b"")
  return added


def _loading_init(init: bytes, vectorize_by_default: bool) -> bytes:
  if init.count(_LOAD_BEFORE) != 1:
    raise system.BuildError(
        f"Expected {_LOAD_BEFORE.decode()!r} once in tensorflow/__init__.py."
    )
  load = _LOAD + _SWITCH_ON if vectorize_by_default else _LOAD
  return init.replace(_LOAD_BEFORE, load + b"\n" + _LOAD_BEFORE)


def _build_info(base: BaseWheel, changed: Mapping[str, bytes]) -> bytes:
  """Returns the lines that name this build in `get_build_info()`."""
  digest = hashlib.sha256()
  for path, content in sorted(changed.items()):
    digest.update(path.encode() + hashlib.sha256(content).digest())
  return (
      f"\nbuild_info['vec_version'] = '{base.our_version}'\n"
      f"build_info['vec_digest'] = '{digest.hexdigest()[:16]}'\n"
      f"build_info['vec_by_default'] = {base.settings.vectorize_by_default}\n"
  ).encode()


def files(
    base: BaseWheel,
    original: Callable[[str], bytes],
    patched: Mapping[str, bytes],
    native: Mapping[str, bytes],
) -> dict[str, bytes]:
  """Returns the files in which our wheel differs from the base, by path.

  Args:
    base: The base wheel.
    original: Reads one of its files.
    patched: Upstream's files that the patches change.
    native: What the C++ build made.
  """
  sources = _sources(base.project, development=False)
  changed = {
      **patched,
      **_added({**sources, **native}, original),
      **public_api.extend(sources, original),
  }
  if LIBRARY in native:
    init = changed.get(_INIT) or original(_INIT)
    changed[_INIT] = _loading_init(init, base.settings.vectorize_by_default)
  changed[_BUILD_INFO] = original(_BUILD_INFO) + _build_info(base, changed)
  return changed


def development_files(
    project: Project, original: Callable[[str], bytes]
) -> dict[str, bytes]:
  """Returns the tests, benchmarks and their helpers, which are not shipped."""
  return _added(_sources(project, development=True), original)
