# SPDX-License-Identifier: Apache-2.0
"""The stages of random pipelines that call a function for each element."""

from collections.abc import Mapping, Sequence
import re
from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import steps

Chain: TypeAlias = chain_lib.Chain
Table: TypeAlias = Mapping[steps.Step, float]

PLUS = 'lambda number, row: {**row, "n": row["n"] + number}'

_MOST_KEYS = 3  # Beside `n`.
_MAKERS = {
    key: [step for step in steps.MAKERS if step.writes == key]
    for key in steps.KEYS
}


class _Body:
  """The statements of a function, and the keys that they have values for."""

  def __init__(self, chain: Chain):
    self._chain = chain
    self.lines: list[str] = []
    self.written: list[str] = []
    self._may_fail = False
    self._values = {key: f'row["{key}"]' for key in chain.keys}
    if chain.bare == "n":
      self._values = {"n": "row % 1009"}
    elif chain.bare:
      hashed = "tf.strings.to_hash_bucket_fast(row, 997)"
      self._values = {chain.bare: "row", "n": hashed}

  def add(self, table: Table, probability: float = 1.0) -> None:
    """Makes as many choices either way, so that later ones keep their place."""
    wanted = self._chain.chance(probability)
    step, k = self._chain.weighted(table), self._chain.pick(*range(2, 10))
    variant = self._chain.pick(*range(12))
    if wanted:
      self._append(step, k, variant)

  def _append(self, step: steps.Step, k: int, variant: int) -> None:
    for key in step.reads:
      if key not in self._values:
        self._append(_MAKERS[key][variant % len(_MAKERS[key])], k, variant)
      elif self._values[key] != key:
        self.lines.append(f"{key} = {self._values[key]}")
        self._values[key] = key
    line = re.sub(r"\bk\b", str(k), step.source)
    may_fail = step in steps.FALLIBLE or "asserted" in line
    if may_fail and self._may_fail:
      line = f"with after_all_ops():\n  {line}"
    self._may_fail |= may_fail
    self.lines.append(line)
    self._values[step.writes] = step.writes
    self.written.append(step.writes)

  def element(self, keeps_old_keys: bool) -> dict[str, str]:
    latest = [*reversed(self.written), *list(self._values) * keeps_old_keys]
    others = [key for key in dict.fromkeys(latest) if key != "n"]
    keys = sorted(["n", *others[:_MOST_KEYS]])
    return {key: self._values[key] for key in keys}


def draw_function(chain: Chain, draws: bool = False) -> str:
  """Defines a function for `map`, updates the keys, and returns its name."""
  body = _Body(chain)
  # A row that fails would use up the supply.
  table = steps.MAPS if chain.supply is None else steps.MAKERS
  body.add(table, 0.9)
  body.add(*((steps.DRAWING_MAPS,) if draws else (table, 0.5)))
  body.add(table, 0.4)
  element = body.element(chain.chance(0.6))
  chain.keys, chain.bare = list(element), ""
  items = ", ".join(f'"{key}": {value}' for key, value in element.items())
  return chain.define("map", "row", [*body.lines, f"return {{{items}}}"])


def draw_predicate(chain: Chain, table: Table = steps.PREDICATES) -> str:
  body = _Body(chain)
  body.add(table)
  return chain.define("predicate", "row", [*body.lines, "return keep"])


def _keywords(**values: object) -> Sequence[str]:
  return [f"{name}={value}" for name, value in values.items() if value]


@chain_lib.minds_supply
def add_map(chain: Chain) -> None:
  function, calls = draw_function(chain), chain.parallelism()
  keywords = _keywords(
      num_parallel_calls=calls,
      use_unbounded_threadpool=calls and chain.chance(0.1),
      synchronous=not calls and chain.chance(0.03),
  )
  chain.call("map", function, *keywords, reads_ahead=True)


def add_filter(chain: Chain) -> None:
  if chain.endless:  # This one is sure to keep some rows.
    chain.call("enumerate")
    chain.call("filter", f"lambda index, _: index % {chain.pick(2, 7)} == 1")
    chain.map("lambda _, row: row")
  else:
    chain.call("filter", draw_predicate(chain), reads_ahead=True)


def add_take_while(chain: Chain) -> None:
  if not chain.races:
    chain.call("take_while", draw_predicate(chain))


def note_draws(chain: Chain) -> None:
  chain.draws = chain.counts_rows = True


def add_random_stage(chain: Chain) -> None:
  """Adds a sequential `map` or `filter` that holds a seeded random op."""
  if chain.draws:  # Two stages of one function might share its counter.
    return
  if chain.chance(0.2) and not chain.endless:
    method, function = "filter", draw_predicate(chain, steps.DRAWING_PREDICATES)
  else:
    method, function = "map", draw_function(chain, draws=True)
  chain.call(method, function, reads_ahead=True)
  note_draws(chain)


def add_scan(chain: Chain) -> None:
  chain.add("ds.scan(tf.constant(0, tf.int64), running_total)")


def add_reducer(chain: Chain) -> None:
  if chain.endless:
    return
  key = f'lambda row: row["n"] % {chain.pick(3, 40)}'
  chain.add(f"ds.apply(sums_by({key}, {chain.pick(0, 5)}))")
  chain.keys, chain.rows = ["n"], 0
  chain.note_symbolic_is_refused()


def add_parse_example_dataset(chain: Chain) -> None:
  if chain.sequential:  # It is always parallel.
    return
  chain.map('lambda row: examples(tf.stack([row["n"], row["n"] // 2]))')
  features = (
      '{"id": tf.io.FixedLenFeature([], tf.int64, 3),'
      ' "ids": tf.io.VarLenFeature(tf.int64)}'
  )
  calls = chain.pick(1, 3)
  chain.add(
      "ds.apply(tf.data.experimental.parse_example_dataset("
      f"{features}, {calls}))"
  )
  chain.map('lambda row: {"n": row["id"][0], "u": row["ids"].values}')
  chain.keys = ["n", "u"]
  chain.note_symbolic_is_refused()


STAGES = {
    add_map: 8.0,
    add_filter: 4.0,
    add_take_while: 1.2,
    add_random_stage: 2.0,
    add_scan: 0.6,
    add_reducer: 0.2,
    add_parse_example_dataset: 0.3,
}
