# SPDX-License-Identifier: Apache-2.0
"""The stages of random pipelines that group rows, or take groups apart."""

from typing import TypeAlias

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import random_chain
from tensorflow.python.data.vectorized_testing.helpers import random_functions
from tensorflow.python.data.vectorized_testing.helpers import random_stages
from tensorflow.python.data.vectorized_testing.helpers import shared_traces

Chain: TypeAlias = random_chain.Chain
Element: TypeAlias = random_functions.Element

_SIZES = (1, 2, 3, 7, 16, 32, 50, 256)


def _batch(chain: Chain) -> None:
  parallel = {"num_parallel_calls": 2} if chain.chance(0.2) else {}
  # Stock fuses a batch with the map before it, and then reads ahead.
  chain.may_end_early &= not chain.counts_rows
  chain.call("batch", chain.pick(*_SIZES), chain.chance(0.3), **parallel)


def _rebatch(chain: Chain) -> None:
  _batch(chain)
  chain.call("rebatch", chain.pick(*_SIZES, [3, 5]), chain.chance(0.3))


def _padded_batch(chain: Chain) -> None:
  size, drop = chain.pick(*_SIZES), chain.chance(0.3)
  chain.call("padded_batch", size, drop_remainder=drop)


def _length(element: Element) -> tf.Tensor:
  if "u" in element:
    return tf.size(element["u"])
  return tf.cast(20 // (element["n"] % 19), tf.int32)


def _buckets(chain: Chain) -> None:
  sizes, drop = [chain.pick(*_SIZES) for _ in range(3)], chain.chance(0.3)
  length = shared_traces.bound(_length)
  chain.add(
      f"bucket_by_sequence_length(length, [2, 4], {sizes}, drop={drop})",
      lambda dataset: dataset.bucket_by_sequence_length(
          length, [2, 4], sizes, drop_remainder=drop
      ),
  )


def _ragged_batch(chain: Chain) -> None:
  chain.call("ragged_batch", chain.pick(*_SIZES), chain.chance(0.3))


def _list(element: Element) -> tf.Tensor:
  return element["u"] if "u" in element else tf.range(element["n"] % 7)


def _sparse_batch(chain: Chain) -> None:
  chain.map(_list)
  chain.call("sparse_batch", chain.pick(*_SIZES), [chain.pick(5, 10)])


def _groupings(chain: Chain) -> dict:
  """Returns the ways to batch that `unbatch` undoes, with their weights."""
  dense, varying = not chain.holds("rp"), chain.holds("ug")
  return {
      _batch: 1.5 if varying else 8,
      _rebatch: 1.5 * (dense and not varying),
      _padded_batch: dense * (5 if varying else 0.5),
      _buckets: 0.5 * dense,
  }


def add_batch(chain: Chain) -> None:
  ragged = 3 if chain.holds("ugr") else 0.3
  chain.grow({**_groupings(chain), _ragged_batch: ragged, _sparse_batch: 0.6})


def add_batch_and_unbatch(chain: Chain) -> None:
  chain.grow(_groupings(chain))
  if chain.chance(0.4):
    chain.map(random_stages.plus, 1)
  chain.call("unbatch")


def add_unbatch_of_lists(chain: Chain) -> None:
  chain.map(_list)
  chain.call("unbatch")
  chain.keys = ["n"]
  random_stages.add_map(chain)
