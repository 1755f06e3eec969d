# SPDX-License-Identifier: Apache-2.0
"""The stages of random pipelines that have state, or call the user's Python."""

from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  function_stages,
)

Chain: TypeAlias = chain_lib.Chain

_EFFECTS = (
    "variable",
    "variable_after_division",
    "variable_under_cond",
    "random_generator",
    "mutable_table",
    "python_counter",
    "printer",
    "scratch_file",
)
_PYTHON = ("numpy_function", "numpy_function", "py_function")
# What may stand between two stages that share state. None drops all rows.
_BETWEEN = (
    "ds",
    "ds",
    'ds.map(lambda row: {**row, "n": row["n"] + 1})',
    "ds.enumerate().filter(lambda i, _: i % 3 != 1).map(lambda _, row: row)",
    "ds.skip(1)",
    "ds.shard(2, 0)",
    "ds.shuffle(3, seed=1, reshuffle_each_iteration=False)",
    'ds.map(lambda row: {"n": row["n"]}).batch(3).unbatch()',
    "ds.flat_map(lambda row: tf.data.Dataset.from_tensors(row).repeat(2))",
)


def _note_effect(chain: Chain) -> None:
  chain.has_state = chain.counts_rows = chain.has_outside_state = True


def _act(chain: Chain, effect: str) -> None:
  if chain.chance(0.3) and not chain.endless:
    chain.call("filter", f"keeping({effect})", reads_ahead=True)
  else:
    chain.map(f"adding({effect})")
  _note_effect(chain)


def _effect(chain: Chain) -> None:
  """Adds a `map` or `filter` whose results show how often it was called."""
  _act(chain, f"{chain.pick(*_EFFECTS)}()")


def _shared_state(chain: Chain) -> None:
  """Adds two stages with one effect. Stock parallelizes neither."""
  name = f"shared_{len(chain.lines)}"
  chain.lines.append(f"{name} = {chain.pick(*_EFFECTS[:6])}()")
  _act(chain, name)
  between = chain.pick(*_BETWEEN)
  if chain.sequential and between != "ds":
    chain.add(between)
    if "shuffle" in between:
      chain.shuffles = True
    if "batch" in between:
      chain.keys, chain.symbolic = ["n"], 0
  _act(chain, name)


def _written_and_read(chain: Chain) -> None:
  """Adds a stage that writes a file, and a later one that reads it."""
  if chain.sequential:
    name = f"write_{len(chain.lines)}"
    how = chain.pick("write_file", *_PYTHON)
    chain.lines.append(f"{name} = scratch_writer({how!r})")
    chain.map(f'lambda row: {{"n": row["n"], "s": {name}(row["n"])}}')
    if chain.chance(0.3):  # Then the reader sees what a later row wrote.
      chain.add("ds.batch(2).unbatch()")
      chain.symbolic = 0
    chain.map('lambda row: {"n": row["n"] + number_in(row["s"])}')
    chain.keys = ["n"]
    _note_effect(chain)


def _lent_memory(chain: Chain) -> None:
  """Adds Python that refills an array, which stock uses up before that."""
  lend = f"lending({chain.pick(*_PYTHON)!r})"
  if chain.chance(0.3) or not (chain.sequential or chain.fuses):
    chain.map(f"doubling({lend})")
  elif chain.sequential:
    chain.map(lend)
    if chain.chance(0.3):
      chain.call("filter", 'lambda row: row["f"][0] >= 0')
    chain.map("doubling(lambda row: row)")
  else:  # The fused kernel copies each row as it comes.
    chain.map(lend)
    chain.add(f"ds.batch({chain.pick(2, 7, 16)}).unbatch()")
    chain.symbolic = 0
  chain.keys = ["f", "n"]
  _note_effect(chain)


def _thread_noted(chain: Chain) -> None:
  noted = f'in_python(is_main_thread, row["n"], {chain.pick(*_PYTHON)!r})'
  function = f'lambda row: {{**row, "n": row["n"] + {noted}}}'
  chain.call("map", function, chain.parallelism(), reads_ahead=True)
  _note_effect(chain)


def _signalling(chain: Chain) -> None:
  """Adds the Python during which a history's signals arrive."""
  if not chain.starts_early:
    sent = f'in_python(send_signal, row["n"], {chain.pick(*_PYTHON)!r})'
    chain.map(f'lambda row: {{**row, "n": {sent}}}')
    chain.signals, chain.can_be_saved = True, False
    _note_effect(chain)


def _error_in_fused_batch(chain: Chain) -> None:
  """Adds a `map` that fails and acts, which stock fuses with its `batch`."""
  if not chain.fuses:
    return
  k = chain.pick(2, 2, 3, 4)
  fail = chain.pick("asserted(n, {})", "fails_unless(False, n, {})").format(k)
  parts = chain.pick(
      f"lambda n: {fail}, tf.identity", f"tf.identity, lambda n: {fail}"
  )
  draws = chain.chance(0.6) and not chain.draws
  effect = f"lambda _: dice({k})" if draws else f"{chain.pick(*_EFFECTS)}()"
  chain.map(f"around({effect}, {parts})")
  if draws:
    function_stages.note_draws(chain)
  else:
    _note_effect(chain)
  size, drop = chain.pick(2, 3, 4, 8), chain.chance(0.3)
  chain.call("batch", size, drop, reads_ahead=True)
  if chain.chance(0.5) and not (chain.fails_for_ever or chain.endless):
    chain.call("ignore_errors")
    chain.note_symbolic_is_refused()
  chain.call("unbatch")
  chain.keys, chain.symbolic = ["n"], 0


STAGES = {
    _effect: 1.4,
    _shared_state: 0.4,
    _written_and_read: 0.2,
    _lent_memory: 0.3,
    _thread_noted: 0.1,
    _signalling: 0.2,
    _error_in_fused_batch: 0.4,
}
