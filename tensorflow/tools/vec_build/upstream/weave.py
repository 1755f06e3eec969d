# SPDX-License-Identifier: Apache-2.0
"""Applies some patches of the series without the others.

A patch's context often holds lines that an unrelated one added, such as a
neighbouring import. So the whole series is applied once, noting which patch
adds and which removes each line, and a subset is read off from those notes.
"""

from collections.abc import Callable, Collection, Mapping
import dataclasses
import difflib
import os

from vec_build import series
from vec_build import system


@dataclasses.dataclass
class _Line:
  text: bytes
  added_by: str | None = None
  removed_by: str | None = None


def _woven(lines: list[_Line], after: bytes, patch: str) -> list[_Line]:
  """Returns `lines` with the notes of the patch that makes them `after`."""
  live = [i for i, line in enumerate(lines) if not line.removed_by]
  new = after.splitlines(keepends=True)
  old = [lines[i].text for i in live]
  # Most of a file is before or after a patch, and difflib is slow.
  head = len(os.path.commonprefix([old, new]))
  old, new, live = old[head:], new[head:], live[head:]
  tail = len(os.path.commonprefix([old[::-1], new[::-1]]))
  old, new = old[: len(old) - tail], new[: len(new) - tail]
  matcher = difflib.SequenceMatcher(None, old, new)
  lines = list(lines)
  for kind, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
    if kind != "equal":
      for i in live[start:end]:
        lines[i] = dataclasses.replace(lines[i], removed_by=patch)
      at = live[end] if end < len(live) else len(lines)
      lines[at:at] = [_Line(text, patch) for text in new[new_start:new_end]]
  return lines


class Weave:
  """Every line that the patched files have at any point in the series."""

  def __init__(
      self, patches: Mapping[str, str], original: Callable[[str], bytes]
  ):
    self._files: dict[str, list[_Line]] = {}
    current: dict[str, bytes] = {}
    for name, patch in patches.items():
      after = series.apply({name: patch}, original, current)
      for path, text in after.items():
        if path not in self._files:
          first = original(path).splitlines(keepends=True)
          self._files[path] = [_Line(line) for line in first]
        self._files[path] = _woven(self._files[path], text, name)
      current.update(after)

  def files(self, patches: Collection[str]) -> dict[str, bytes]:
    """Returns the files that `patches` change, with only those applied."""
    files = {}
    for path, lines in self._files.items():
      kept, touched = [], False
      for line in lines:
        present = not line.added_by or line.added_by in patches
        removed = line.removed_by in patches
        if removed and not present:
          raise system.BuildError(
              f"{line.removed_by} changes a line of {path} that"
              f" {line.added_by} adds, so it needs that patch."
          )
        touched = touched or removed or line.added_by in patches
        if present and not removed:
          kept.append(line.text)
      if touched:
        files[path] = b"".join(kept)
    return files
