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


def _merge_with_itself(chain: Chain) -> None:
  if chain.has_effects or chain.races:
    return
  part = f"ds.take({chain.pick(*chain_lib.COUNTS)})"
  how = chain.pick("concatenate", "sample", "choose")
  stop, again = chain.chance(0.5), chain.chance(0.3)
  if how == "concatenate" and again:  # A function captures it.
    twice = "tf.data.Dataset.range(2).flat_map(lambda _: inner.repeat(2))"
    chain.add(f"(lambda inner: {twice})({part})")
    chain.note_opening_late()
  elif how == "concatenate":
    chain.add(chain.pick(f"ds.concatenate({part})", f"{part}.concatenate(ds)"))
    chain.note_opening_late()
  elif how == "sample":
    arguments = f"[ds, {part}], [0.7, 0.3], 4, {stop}, {again}"
    chain.add(f"tf.data.Dataset.sample_from_datasets({arguments})")
    chain.has_state |= again
  else:
    turns = f"tf.data.Dataset.range(2).repeat({chain.pick(4, 200)})"
    arguments = f"[ds, {part}], {turns}, {stop}"
    chain.add(f"tf.data.Dataset.choose_from_datasets({arguments})")


def _flatten(chain: Chain, function: str, parallel: bool = True) -> None:
  if not chain.chance(0.6):
    return chain.call("flat_map", function, reads_ahead=True)
  cycle, block = chain.pick(1, 2, 3, 5), chain.pick(1, 1, 2, 7)
  calls = chain.parallelism() if parallel else None
  calls = calls and min(calls, cycle)
  chain.call("interleave", function, cycle, block, calls, reads_ahead=True)
  if calls:  # Stock's parallel kernel may hang when it resumes symbolically.
    chain.symbolic = 0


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


STAGES = {
    _zip: 1.5,
    _enumerate: 0.7,
    _merge_with_itself: 1.8,
    _inner_datasets: 2.0,
    _windows: 0.8,
}
