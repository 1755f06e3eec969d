# SPDX-License-Identifier: Apache-2.0
"""Writes a history as a file of Python that needs nothing but TensorFlow."""

import ast
import functools
import inspect
import textwrap

from tensorflow.python.data.vectorized_testing.histories import player
from tensorflow.python.data.vectorized_testing.histories import verdicts

_ENVIRONMENT = """\
import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "{:d}"
"""

_IN_ONE_PROCESS = """\
set_up()
seen, _ = live([life_0], {}, [])"""

_IN_SEVERAL_PROCESSES = """\
from multiprocessing import get_context
seen, saved = [], {{}}
for life, threads in zip([{lives}], [0, 7] * 9):
  if saved is not None:
    with get_context("spawn").Pool(1, set_up, [threads]) as process:
      more, saved = process.apply(live, ([life], saved, []))
    seen += more"""

_COMPARISON = """\
for position, (expected, actual) in enumerate(zip(STOCK, seen)):
  assert expected == actual, f"At {position}, expected {expected}, got {actual}"
assert len(seen) == len(STOCK), f"Saw {len(seen)} outcomes, not {len(STOCK)}"
"""


def _names(source: str) -> set[str]:
  return {getattr(node, "id", "") for node in ast.walk(ast.parse(source))}


def _bound_by(statement: ast.stmt) -> list[str]:
  if isinstance(statement, (ast.Import, ast.ImportFrom)):
    return [alias.asname or alias.name for alias in statement.names]
  if isinstance(statement, ast.AnnAssign):
    return [ast.unparse(statement.target)]
  if isinstance(statement, ast.Assign):
    return [ast.unparse(target) for target in statement.targets]
  return [statement.name] if hasattr(statement, "name") else []


@functools.cache
def _vocabulary() -> dict[str, str]:
  """Returns the statement that defines each name."""
  return {
      name: ast.unparse(statement)
      for module in player.VOCABULARY
      for statement in ast.parse(inspect.getsource(module)).body
      for name in _bound_by(statement)
  }


def _needed_by(source: str) -> str:
  known, needed = _vocabulary(), set()
  names = _names(source)
  while names := (names & known.keys()) - needed:
    needed |= names
    names = set().union(*(_names(known[name]) for name in names))
  used = [text for name, text in known.items() if name in needed]
  imports = sorted({t for t in used if t.startswith(("import ", "from "))})
  others = [text for text in used if text not in imports]
  return "\n\n".join(["\n".join(imports), *others])


def write(title: str, program: player.Program, ruling: verdicts.Ruling) -> str:
  """Returns a script that fails unless it sees what stock saw."""
  main = _IN_ONE_PROCESS
  if len(program.lives) > 1:
    lives = ", ".join(f"life_{n}" for n in range(len(program.lives)))
    main = _IN_SEVERAL_PROCESSES.format(lives=lives)
  outcomes = "".join(f"    {outcome!r},\n" for outcome in ruling.expected)
  main = textwrap.indent(f"{main}\n{_COMPARISON}", "  ")
  body = (
      f"{program}\n\n\nSTOCK = [\n{outcomes}]\n\n"
      f'if __name__ == "__main__":\n{main}'
  )
  heading = f"{title}: {ruling.verdict.value}\n{ruling.difference()}"
  return (
      f"{textwrap.indent(heading, '# ')}\n{_ENVIRONMENT.format(program.onednn)}"
      f"{_needed_by(body)}\n\n\n{body}"
  )
