# SPDX-License-Identifier: Apache-2.0
"""Run this to write the manual's page of ops from the conformance table."""

import pathlib
import textwrap

from tensorflow.python.framework import op_def_registry
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  branch_converters,
)
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  variant_converters,
)
from tensorflow.python.ops.parallel_for.converters.testing import cases

# From the root of the repository.
PAGE = pathlib.Path("docs/converted_ops.md")

_INTRODUCTION = """# The ops that convert

`tf.vectorized_map` has a [converter](converters.md) for each of these ops.
`converters/testing/op_table.py` writes this page from the conformance table.
"""


def page() -> str:
  """Returns the page in Markdown."""
  converting = {
      *pfor._pfor_converter_registry,  # pylint: disable=protected-access
      *registry.converters(),
      *branch_converters.OP_TYPES,
      *variant_converters.OP_TYPES,
  }
  tested = [case for case in cases.CASES if not case.loops]
  by_row = {op for case in tested if case.by_row for op in case.op_types}
  batched = {op for case in tested for op in case.op_types} - by_row
  sections = {
      "Vectorized, and compared with a plain loop": batched,
      "Run on each row in a loop of their own, even with the fallback off": (
          by_row
      ),
      "Converted, with no case in the table": converting - batched - by_row,
  }
  text = _INTRODUCTION
  for title, op_types in sections.items():
    names = [
        f"`{name}`"
        for name in sorted(op_types)
        if op_def_registry.get(name) and not name.startswith("_")
    ]
    text += f"\n## {title}\n\n{textwrap.fill(', '.join(names), 80)}\n"
  return text


if __name__ == "__main__":
  PAGE.write_text(page(), "utf-8")
