# SPDX-License-Identifier: Apache-2.0
"""The patch series as it is kept in files, and applying it."""

from collections.abc import Callable, Mapping
from pathlib import Path
import re
import tempfile
import textwrap

from vec_build import system


def read(directory: Path) -> dict[str, str]:
  """Returns the text of each patch by its file name, in the series' order."""
  names = (directory / "series").read_text("utf-8").split()
  present = {path.name for path in directory.glob("*.patch")}
  if odd := sorted(present.symmetric_difference(names)):
    raise system.BuildError(
        f"{directory / 'series'} must list exactly the patches beside it, and"
        f" differs in {', '.join(odd)}."
    )
  return {name: (directory / name).read_bytes().decode() for name in names}


def write(directory: Path, patches: Mapping[str, str]) -> list[str]:
  """Makes `patches` the series, and returns a line for each file changed."""
  old = read(directory)
  changes = []
  for name, text in patches.items():
    if name not in old or essence(old[name]) != essence(text):
      system.write(directory / name, text.encode())
      changes.append(f"wrote {name}")
  for name in sorted(old.keys() - patches.keys()):
    (directory / name).unlink()
    changes.append(f"removed {name}")
  listing = "".join(f"{name}\n" for name in patches)
  system.write(directory / "series", listing.encode())
  return changes


def essence(patch: str) -> str:
  """Returns a patch less what changes whenever an earlier patch does."""
  return re.sub(r"(?m)^(index \w+\.\.\w+.*|@@ .*|Date: .*)$", "", patch)


def touched(patch: str) -> list[str]:
  """Returns the paths of the files that a patch changes."""
  return re.findall(r"(?m)^diff --git a/(\S+) ", patch)


def _apply_one(tree: Path, name: str, patch: str) -> None:
  """Applies a patch, all of whose context must match, to files in `tree`."""
  try:
    system.git(tree, "apply", "--whitespace=nowarn", stdin=patch)
  except system.BuildError as error:
    why = textwrap.indent(str(error), "  ")
    raise system.BuildError(f"Patch {name} does not apply:\n{why}") from None


def apply(
    patches: Mapping[str, str],
    original: Callable[[str], bytes],
    earlier: Mapping[str, bytes] | None = None,
) -> dict[str, bytes]:
  """Returns the files that `patches` change.

  Args:
    patches: The text of each patch, by its name.
    original: Reads one of upstream's files.
    earlier: The files that earlier patches have changed.
  """
  earlier = earlier or {}
  with tempfile.TemporaryDirectory() as scratch:
    tree = Path(scratch)
    paths = set()
    for name, patch in patches.items():
      for path in touched(patch):
        if path not in paths:
          paths.add(path)
          try:
            system.write(tree / path, earlier.get(path) or original(path))
          except (KeyError, FileNotFoundError):
            raise system.BuildError(
                f"Patch {name} does not apply: upstream has no {path}."
            ) from None
      _apply_one(tree, name, patch)
    return {path: (tree / path).read_bytes() for path in sorted(paths)}
