# SPDX-License-Identifier: Apache-2.0
"""The stages of random pipelines that merge several datasets into one."""

from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  function_stages,
)

Chain: TypeAlias = chain_lib.Chain

_INNER_SOURCES = (
    'tf.data.Dataset.from_tensors(row).repeat(row["n"] % 3)',
    'tf.data.Dataset.from_tensors(row).repeat(3 // (row["n"] % 7) + 1)',
    'tf.data.Dataset.range(row["n"] % 5).map(lambda n: {**row, "n": n})',
)


def _zip_with_numbers(chain: Chain) -> bool:
  """Returns whether the numbers come first in each pair."""
  other = f"tf.data.Dataset.range({chain.pick(30, 500)})" + chain.pick(
      "",
      "",
      ".filter(lambda n: n % 3 != 1)",
      ".map(lambda n: n + 99 // ((n + 1) % 47))",
  )
  first = chain.chance(0.4)
  both = f"{other}, ds" if first else f"ds, {other}"
  chain.add(f"tf.data.Dataset.zip({both})", False)
  return first


def _zip(chain: Chain) -> None:
  if not chain.races:
    swapped = 'lambda row, number: {**row, "n": row["n"] * 1000 + number}'
    chain.map(function_stages.PLUS if _zip_with_numbers(chain) else swapped)


def add_labels(chain: Chain) -> None:
  """Leaves pairs, so only stages for any structure may follow."""
  if not chain.races:
    _zip_with_numbers(chain)
    chain.ends_in_batches = False


def _enumerate(chain: Chain) -> None:
  chain.call("enumerate", chain.pick(0, 5))
  chain.map(function_stages.PLUS)


def _part(chain: Chain) -> str:
  """Returns the first rows, if a second iterator may read them."""
  if chain.has_effects or chain.races:
    return ""
  return f"ds.take({chain.pick(*chain_lib.COUNTS)})"


def _concatenate(chain: Chain) -> None:
  if not (part := _part(chain)):
    return
  if chain.chance(0.3):  # A function captures it.
    twice = "tf.data.Dataset.range(2).flat_map(lambda _: inner.repeat(2))"
    chain.add(f"(lambda inner: {twice})({part})")
  else:
    chain.add(chain.pick(f"ds.concatenate({part})", f"{part}.concatenate(ds)"))
  chain.note_opening_late()


def _choose(chain: Chain) -> None:
  if not (part := _part(chain)):
    return
  stop, again = chain.chance(0.5), chain.chance(0.3)
  if chain.chance(0.5):
    arguments = f"[ds, {part}], [0.7, 0.3], 4, {stop}, {again}"
    chain.add(f"tf.data.Dataset.sample_from_datasets({arguments})")
    chain.has_state |= again
  else:
    turns = f"tf.data.Dataset.range(2).repeat({chain.pick(4, 200)})"
    arguments = f"[ds, {part}], {turns}, {stop}"
    chain.add(f"tf.data.Dataset.choose_from_datasets({arguments})")


def _zip_with_itself(chain: Chain) -> None:
  """Adds two iterators of one dataset, which may be a vectorized one."""
  if chain.chance(0.7) and not chain.races:
    function_stages.add_random_stage(chain)
  if chain.races or chain.caches:
    return
  if chain.chance(0.7):
    chain.vectorize()
  other = chain.pick("ds", "ds", "ds.skip(1)")
  chain.add(f"tf.data.Dataset.zip(ds, {other})", False)
  chain.map('lambda row, other: {**row, "n": row["n"] * 50 + other["n"]}')


def _flatten(chain: Chain, function: str, parallel: bool = True) -> None:
  if not chain.chance(0.6):
    return chain.call("flat_map", function, reads_ahead=True)
  _add_interleave(chain, function, chain.parallelism() if parallel else None)


def _add_interleave(chain: Chain, function: str, calls: int | None) -> None:
  cycle, block = chain.pick(1, 2, 3, 5), chain.pick(1, 1, 2, 7)
  calls = calls and min(calls, cycle)
  chain.call("interleave", function, cycle, block, calls, reads_ahead=True)
  if calls:  # Stock's parallel kernel may hang when it resumes symbolically.
    chain.symbolic = 0


def _repeated_rows(chain: Chain) -> str:
  """Returns a function for `interleave`, which may read a variable."""
  inner = _INNER_SOURCES[chain.endless]
  if chain.chance(0.4):
    inner += '.repeat(9).map(lambda row: {**row, "n": row["n"] + unchanged()})'
    chain.can_be_saved &= chain.saves_anyway
  return f"lambda row: {inner}"


def _interleave(chain: Chain) -> None:
  _add_interleave(chain, _repeated_rows(chain), None)


def _parallel_interleave(chain: Chain) -> None:
  if not chain.sequential:
    _add_interleave(chain, _repeated_rows(chain), chain.pick(1, 2, 5))


def _inner_datasets(chain: Chain) -> None:
  """Adds a `flat_map` or `interleave`, with stages inside its function."""
  inner = chain.pick(*_INNER_SOURCES[chain.endless : 3 - chain.endless])
  draws = chain.chance(0.15) and not chain.draws
  if chain.chance(0.4) and not chain.endless:
    inner += f".filter({function_stages.draw_predicate(chain)})"
  if chain.chance(0.8) or draws:
    inner += f".map({function_stages.draw_function(chain, draws)})"
  last = chain.pick("", "", "", ".take(2)", ".repeat(2)", ".shuffle(3, seed=1)")
  chain.shuffles |= "shuffle" in last
  last += ".repeat(2).repeat(2)" * (chain.chance(0.5) and "shuffle" in last)
  _flatten(chain, f"lambda row: {inner}{last}", parallel=not draws)
  if draws:
    function_stages.note_draws(chain)


def _datasets_as_elements(chain: Chain) -> None:
  """Adds a `map` that makes datasets, which a later stage reads."""
  inner = chain.pick(*_INNER_SOURCES[chain.endless : 3 - chain.endless])
  if chain.chance(0.7):
    inner += f".map({function_stages.draw_function(chain)})"
  chain.map(f'lambda row: (row["n"], {inner})')
  chain.note_symbolic_is_refused()
  if chain.chance(0.3):
    chain.map("lambda n, rows: (n, rows.repeat(2))")
  if chain.chance(0.3):
    chain.call("skip", 1)
  _flatten(chain, "lambda _, rows: rows")


def _windows(chain: Chain) -> None:
  """Adds windows of dicts or tensors, each of which is batched."""
  numbers = chain.chance(0.5) or chain.holds("rp")
  if numbers:
    chain.map('lambda row: row["n"]')
  size = chain.pick(2, 5)
  shift, stride = chain.pick(1, 1, 3, None), chain.pick(1, 1, 2)
  chain.call("window", size, shift, stride, chain.chance(0.5))
  chain.note_symbolic_is_refused()
  rows = "rows" if numbers else "tf.data.Dataset.zip(rows)"
  _flatten(chain, f"lambda rows: {rows}.batch({size})")
  if numbers:
    chain.map('lambda rows: {"n": rows[-1], "u": rows}')
    chain.keys = ["n", "u"]
  else:
    chain.map("lambda rows: {key: rows[key][-1] for key in rows}")


def _error_at_an_end(chain: Chain) -> None:
  """Adds an error that comes as an input ends, and a stage that heeds both."""
  if chain.endless or chain.races:
    return
  chain.map('lambda row: {"n": row["n"]}')
  chain.keys = ["n"]
  count = chain.pick(3, 4, 7)
  cause = chain.pick("repeat", "repeat", "window", "assert_cardinality")

  def failing(row: int) -> str:
    n = f'row["n"] + 1 // tf.cast(index != {row}, tf.int64)'
    return f"ds.take({count}).enumerate().map(lambda index, row: {n})"

  if cause == "repeat":  # A `shuffle` that fails leaves the flag as it was.
    shuffle = "shuffle(2, seed=1, reshuffle_each_iteration=False)"
    chain.add(f'{failing(0)}.map(lambda n: {{"n": n}})')
    chain.add(f"ds.{shuffle}.take(9).repeat(3)")
    chain.shuffles = True
    chain.note_opening_late()
  elif cause == "window":
    chain.add(failing(count - 1))
    chain.call("window", chain.pick(2, 3), chain.pick(1, None))
    chain.call("flat_map", 'lambda rows: rows.map(lambda n: {"n": n})')
    chain.note_symbolic_is_refused()
  else:
    assertion = f"tf.data.experimental.assert_cardinality({count + 1})"
    chain.add(f"ds.take({count}).apply({assertion})")
    chain.fails_for_ever = True
  chain.rows = 0
  heeds = chain.pick("zip", "interleave", "group_by_window")
  if heeds == "zip":
    _zip(chain)
  elif heeds == "interleave":
    _interleave(chain)
  else:
    chain.call(heeds, 'lambda row: row["n"] % 2', "lambda _, rows: rows", 2)
    chain.note_symbolic_is_refused()


STAGES = {
    _zip: 1.5,
    _zip_with_itself: 0.5,
    _error_at_an_end: 0.2,
    _enumerate: 0.7,
    _concatenate: 0.6,
    _choose: 1.2,
    _interleave: 0.1,
    _parallel_interleave: 0.1,
    _inner_datasets: 2.0,
    _datasets_as_elements: 0.5,
    _windows: 0.8,
}
