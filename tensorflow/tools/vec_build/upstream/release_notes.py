# SPDX-License-Identifier: Apache-2.0
"""Adds the features' notes to the newest release in upstream's RELEASE.md."""

import collections
from collections.abc import Iterable, Mapping, Sequence
import re
import textwrap

from vec_build import system
from vec_build.upstream.checkout import Tree

_PATH = "RELEASE.md"
_HEADING = "### Major Features and Improvements"


def files(
    base: Tree, notes: Iterable[Mapping[str, Sequence[str]]]
) -> dict[str, bytes]:
  """Returns RELEASE.md with each feature's `notes`, grouped by area."""
  areas: dict[str, str] = collections.defaultdict(str)
  for feature in notes:
    for area, lines in feature.items():
      for line in lines:
        item = textwrap.fill(
            line, 80, initial_indent="    * ", subsequent_indent=" " * 6
        )
        areas[area] += f"{item}\n"
  text = base.read(_PATH).decode()
  newest = text.partition("\n# Release")[0]
  section = re.search(rf"(?s){_HEADING}.*?(?=\n+#|\n*\Z)", newest)
  if not section:
    raise system.BuildError(
        f"Expected {_HEADING!r} in the newest release of {_PATH}."
    )
  added = "".join(f"* `{area}`\n{items}" for area, items in areas.items())
  head, tail = text[: section.end()], text[section.end() :]
  return {_PATH: f"{head}\n\n{added.rstrip()}{tail}".encode()}
