# SPDX-License-Identifier: Apache-2.0
"""The stages of random pipelines that group rows, or take groups apart."""

from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import choices
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  function_stages,
)

Chain: TypeAlias = chain_lib.Chain

_SIZES = (1, 2, 2, 3, 4, 4, 7, 7, 16, 32, 50)
_UNEVEN_KEYS = "ugwix"


def _size(chain: Chain) -> int:
  size = min(chain.pick(*_SIZES), chain.most_rows // 4)
  chain.batch_size = max(chain.batch_size, size)
  return size


def _batch(chain: Chain) -> None:
  size, drop = _size(chain), chain.chance(0.3)
  # Stock fuses a batch with the map before it, and then reads ahead.
  chain.call("batch", size, drop, chain.parallelism(), reads_ahead=True)


def _rebatch(chain: Chain) -> None:
  _batch(chain)
  chain.call("rebatch", chain.pick(*_SIZES, [3, 5]), chain.chance(0.3))
  chain.note_symbolic_is_refused()


def _padded_batch(chain: Chain) -> None:
  size, drop = _size(chain), chain.chance(0.3)
  chain.call("padded_batch", size, f"drop_remainder={drop}")


def _buckets(chain: Chain) -> None:
  length = 'lambda row: tf.cast(20 // (row["n"] % 19), tf.int32)'
  if chain.holds("u"):
    length = 'lambda row: tf.size(row["u"])'
  sizes = [_size(chain) for _ in range(3)]
  drop = f"drop_remainder={chain.chance(0.3)}"
  chain.call("bucket_by_sequence_length", length, [2, 4], sizes, drop)
  chain.note_symbolic_is_refused()


def _group_by_window(chain: Chain) -> None:
  size = _size(chain)
  reduce = f"lambda _, rows: rows.padded_batch({_size(chain)})"
  chain.call("group_by_window", 'lambda row: row["n"] % 3', reduce, size)
  chain.note_symbolic_is_refused()


def _ragged_batch(chain: Chain) -> None:
  size, drop = _size(chain), chain.chance(0.3)
  chain.call("ragged_batch", size, drop, reads_ahead=True)


def _map_to_lists(chain: Chain) -> None:
  values = 'row["u"][:9]' if chain.holds("u") else 'tf.range(row["n"] % 7)'
  chain.map(f"lambda row: {values}")


def _sparse_batch(chain: Chain) -> None:
  _map_to_lists(chain)
  chain.call("sparse_batch", _size(chain), [chain.pick(5, 10)])
  chain.map('lambda rows: {"n": rows.dense_shape[:1], "p": rows}')
  chain.note_symbolic_is_refused()


def _groupings(chain: Chain) -> dict[choices.Grower, float]:
  """Returns the ways to batch that `unbatch` undoes, with their weights."""
  dense, uneven = not chain.holds("rp"), chain.holds(_UNEVEN_KEYS)
  return {
      _batch: 1.5 if uneven else 8,
      _rebatch: 1.5 * (dense and not uneven),
      _padded_batch: dense * (5 if uneven else 0.5),
      _buckets: 0.5 * dense,
      _group_by_window: 0.3 * dense,
  }


def add_batch(chain: Chain) -> None:
  ragged = (2.5 if chain.holds("ugwr") else 0.3) * (not chain.holds("ix"))
  ways = {**_groupings(chain), _ragged_batch: ragged, _sparse_batch: 0.4}
  chain.weighted(ways)(chain)
  chain.ends_in_batches = True
  if chain.chance(0.4):
    chain.map('lambda rows: {**rows, "n": rows["n"] + 1}')


def _batch_and_unbatch(chain: Chain) -> None:
  chain.weighted(_groupings(chain))(chain)
  if chain.chance(0.4):
    chain.map('lambda rows: {**rows, "n": rows["n"] * 2}')
  _unbatch(chain)


def _unbatch(chain: Chain) -> None:
  chain.call("unbatch", reads_ahead=chain.holds("rp"))
  chain.batch_size = 1
  chain.refuses_symbolic = True  # Stock may crash when it resumes this so.
  if chain.shuffles:
    chain.symbolic = 0


def _unbatch_lists(chain: Chain) -> None:
  if not chain.endless:
    _map_to_lists(chain)
    _unbatch(chain)
    chain.bare = "n"
    function_stages.add_map(chain)


def _sparse_batch_and_unbatch(chain: Chain) -> None:
  _sparse_batch(chain)
  chain.map('lambda rows: {"n": tf.concat([rows["n"], rows["p"].values], 0)}')
  chain.keys = ["n"]
  _unbatch(chain)


STAGES = {
    _batch_and_unbatch: 1.2,
    _unbatch_lists: 0.5,
    _sparse_batch_and_unbatch: 0.1,
}
