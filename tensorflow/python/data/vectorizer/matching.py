# SPDX-License-Identifier: Apache-2.0
"""Matches the plan that has run to that of the pipeline as it was written.

Stock's rewrites add, remove, fuse and parallelize datasets, and never reorder
them. Each keeps a dataset's name and that of its function, and joins those of
the datasets that it fuses.
"""

from collections.abc import Mapping, Sequence
import re

from tensorflow.python.data.vectorizer import plan_records

Line = plan_records.Line

# These come before the names that a rewrite has joined.
_FUSED = ("fused", "map_fusion_funcs")
_ADDED = "inject/"
_PART = re.compile(r"[^(),/]+")


def parts(name: str) -> list[str]:
  """Returns the names of what was fused into a dataset or a function."""
  return [part for part in _PART.findall(name) if part not in _FUSED]


def renamed(name: str, names: Mapping[str, str]) -> str:
  """Returns `name` with those of its parts replaced that are in `names`."""
  return _PART.sub(lambda part: names.get(part[0], part[0]), name)


def match(ran: Sequence[Line], written: Sequence[Line]) -> dict[int, list[int]]:
  """Returns the lines that each of `ran` stands for, unless stock added it."""
  matches: dict[int, list[int]] = {}

  def match_graph(these: range, those: range) -> None:
    own = plan_records.outermost(ran, these)
    theirs = plan_records.outermost(written, those)
    pairs = _match_lines([ran[i] for i in own], [written[j] for j in theirs])
    places = list(theirs)
    for (i, inner), found in zip(own.items(), pairs):
      if found:
        matches[i] = [places[j] for j in found]
        match_graph(inner, theirs[matches[i][-1]])

  match_graph(range(len(ran)), range(len(written)))
  return matches


def _match_lines(
    ran: Sequence[Line], written: Sequence[Line]
) -> list[list[int]]:
  """The same for lines of one graph, from its last to its first."""
  known = {name for line in written for name in (line.name, line.function)}
  names = [_known_names(line, known) for line in ran]
  matches: list[list[int]] = [[] for _ in ran]
  end = len(written)
  for i in reversed(range(len(ran))):
    if ran[i].name.startswith(_ADDED):
      continue
    label, own = plan_records.label(ran[i].op), list(names[i])
    earlier = {name for each in names[:i] for name in each}
    for j in reversed(range(end)):
      theirs = {written[j].name, written[j].function}
      alike = plan_records.label(written[j].op) == label
      if alike and (not names[i] or theirs.intersection(own)):
        matches[i].insert(0, j)
        end = j
        if own:
          own.remove(min(theirs.intersection(own)))
        if not own:
          break
      elif matches[i] or (not names[i] and theirs & earlier):
        # A line with no name may pass only those that stock has removed.
        break
  return matches


def _known_names(line: Line, known: set[str]) -> list[str]:
  """Returns its functions' names, or else its own, which users may repeat."""
  functions, names = (
      [part for part in parts(name) if part in known]
      for name in (line.function, line.name)
  )
  return functions or names
