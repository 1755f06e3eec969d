# SPDX-License-Identifier: Apache-2.0
"""Lists our ops without a gradient among those that a tape need not record.

Upstream generates these tables by running its build, and has a test that they
are up to date.
"""

from collections.abc import Mapping
import re

from vec_build import system
from vec_build.upstream.checkout import Tree

_PATH = "tensorflow/python/eager/pywrap_gradient_exclusions.cc"
# The last row of a table is out of order.
_TABLE = re.compile(r'OpIndexInfo, \d+(> a = {{\n)((?: +{".*\n)+)( +{".*\n)')


def files(base: Tree, added: Mapping[str, bytes]) -> dict[str, bytes]:
  """Returns the tables' file, if `added` has an op for it."""
  new = [
      f'      {{"{op.decode()}"}},\n'
      for source in added.values()
      for op in re.findall(rb'\nops\.NotDifferentiable\("(\w+)"\)', source)
  ]
  if not new:
    return {}

  def extended(table: re.Match[str]) -> str:
    rows = [*sorted(table[2].splitlines(keepends=True) + new), table[3]]
    return f"OpIndexInfo, {len(rows)}{table[1]}{''.join(rows)}"

  text, count = _TABLE.subn(extended, base.read(_PATH).decode())
  if count != 2:
    raise system.BuildError(f"Expected 2 tables in {_PATH}, found {count}.")
  return {_PATH: text.encode()}
