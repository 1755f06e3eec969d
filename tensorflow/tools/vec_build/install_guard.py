# SPDX-License-Identifier: Apache-2.0
"""Makes `import tensorflow` say when another package has damaged this build.

This file is shipped beside tensorflow/, where stock's wheel overwrites nothing.
A .pth file imports it whenever Python starts, so it imports little itself.
"""

import os
import sys

_INIT = "tensorflow/__init__.py"
_MARK = b"libtensorflow_vectorized.so"


def _read(*path: str) -> bytes:
  try:
    with open(os.path.join(*path), "rb") as file:
      return file.read()
  except OSError:
    return b""


def _owners(site: str) -> list[list[str]]:
  """Returns the name and version of each owner of tensorflow/, ours first."""
  owners = []
  for entry in os.listdir(site):
    stem, extension = os.path.splitext(entry)
    if extension == ".dist-info" and ("tensorflow" in stem or "tf_" in stem):
      record = b"\n" + _read(site, entry, "RECORD")
      if f"\n{_INIT},".encode() in record:
        owners.append((_MARK not in record, stem.split("-", 1)))
  return [owner for _, owner in sorted(owners)]


def notice(site: str) -> str:
  """Returns what is wrong with the build in `site` and its cure, if any."""
  owners = _owners(site)
  if not owners:  # No installer keeps a record here.
    return ""
  ours, *others = (" ".join(owner) for owner in owners)
  other = " and ".join(others) or "another package"
  init = _read(site, _INIT)
  if not init:
    fault = "has lost its files: a package that shared them was uninstalled"
  elif _MARK not in init:
    fault = f"was overwritten by {other}, so its features are gone"
  elif others:
    fault = f"shares its files with {other}, so they may be a mix of the two"
  else:
    return ""
  removals = "".join(f"  pip uninstall --yes {name}\n" for name, _ in owners)
  return (
      f"WARNING: {ours}, the build with vectorized input pipelines, {fault}."
      f" To mend {site}, run\n{removals}and then install that build's wheel"
      " again, in a command of its own.\n"
  )


class _Watcher:
  """A finder that finds nothing, but sees each import."""

  checked = False

  @classmethod
  def find_spec(cls, name: str, path: object, target: object = None) -> None:
    del path, target  # Unused.
    if name == "tensorflow" and not cls.checked:
      cls.checked = True
      # Not by `warnings`, which many training scripts silence.
      site = os.path.dirname(os.path.dirname(__file__))
      print(notice(site), end="", file=sys.stderr)


def watch() -> None:
  # A virtual environment's .pth files run twice.
  if _Watcher not in sys.meta_path:
    sys.meta_path.insert(0, _Watcher)
