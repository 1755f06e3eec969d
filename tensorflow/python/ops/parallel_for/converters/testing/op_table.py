# SPDX-License-Identifier: Apache-2.0
"""Makes the manual's table of converters. Run it to rewrite the page."""

import pathlib
import re

from tensorflow.python.framework import op_def_registry
from tensorflow.python.ops.parallel_for import control_flow_converters
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for import variant_converters
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import trusted

# From the root of the repository.
PAGE = pathlib.Path("docs/converters.md")


def table() -> str:
  """Returns a Markdown table of every op that has a converter."""
  stock = pfor._pfor_converter_registry  # pylint: disable=protected-access
  converting = {
      *stock,
      *registry.converters(),
      *control_flow_converters.OP_TYPES,
      *variant_converters.OP_TYPES,
  }
  groups = {
      "yes | always": trusted.EXACT,
      "yes | for integers, float32 and float64": trusted.EXACT_FOR_REALS,
      "yes | for integers": trusted.EXACT_FOR_INTEGERS,
      "yes | see below": {"Cast"},
      "yes | no": trusted.INEXACT,
      "no | no": converting - trusted.OP_TYPES,
  }
  lines = ["| trusted | exact | ops |", "| --- | --- | --- |"]
  for cells, op_types in groups.items():
    names = [
        f"`{name}`"
        for name in sorted(op_types)
        if op_def_registry.get(name) and not name.startswith("_")
    ]
    lines.append(f"| {cells} | {', '.join(names)} |")
  return "\n".join(lines) + "\n"


def updated(page: str) -> str:
  """Returns the text of the page with its table made anew."""
  before, after = re.split(r"(?m)^\| trusted \|.*\n(?:\|.*\n)*", page)
  return before + table() + after


if __name__ == "__main__":
  PAGE.write_text(updated(PAGE.read_text("utf-8")), "utf-8")
