# SPDX-License-Identifier: Apache-2.0
"""Puts a random pipeline together from a source and transformations."""

import functools
import pathlib
from typing import TypeAlias

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import random_batching
from tensorflow.python.data.vectorized_testing.helpers import random_chain
from tensorflow.python.data.vectorized_testing.helpers import random_merges
from tensorflow.python.data.vectorized_testing.helpers import random_sources
from tensorflow.python.data.vectorized_testing.helpers import random_stages

Chain: TypeAlias = random_chain.Chain

_COUNTS = (1, 3, 10, 70)
# Not `map_and_filter_fusion`, under which stock may crash.
_OPTIONS = (
    ("experimental_optimization.apply_default_optimizations", False),
    ("experimental_optimization.apply_default_optimizations", False),
    ("experimental_optimization.filter_fusion", True),
    ("experimental_optimization.filter_parallelization", True),
    ("experimental_optimization.inject_prefetch", False),
    ("experimental_optimization.map_fusion", True),
    ("autotune.enabled", False),
    ("threading.private_threadpool_size", 1),
)


def _ignore_errors(chain: Chain) -> None:
  if not chain.fails_for_ever:
    chain.call("ignore_errors")


def _shuffle(chain: Chain) -> None:
  again, size = chain.chance(0.6), chain.pick(1, 5, 64, 1000)
  chain.call("shuffle", size, seed=3, reshuffle_each_iteration=again)
  chain.has_state |= again
  chain.shuffles = True


def _cache(chain: Chain) -> None:
  chain.call("cache")
  chain.has_state = chain.counts_rows = True


def _repeat(chain: Chain) -> None:
  chain.call("repeat", chain.pick(2, 2, 3))
  chain.counts_rows |= chain.has_state  # Each epoch draws seeds.


def _take(chain: Chain) -> None:
  if chain.may_end_early:
    chain.call("take", chain.pick(*_COUNTS))
    if chain.chance(0.3):  # Which opens again what `take` has abandoned.
      _repeat(chain)


def _skip(chain: Chain) -> None:
  chain.call("skip", chain.pick(*_COUNTS))


def _shard(chain: Chain) -> None:
  chain.call("shard", 3, chain.pick(0, 1, 2))


def _prefetch(chain: Chain) -> None:
  chain.call("prefetch", chain.pick(*_COUNTS, tf.data.AUTOTUNE))


def _assert_cardinality(chain: Chain) -> None:
  """Asserts the number of elements if it is known, and a guess otherwise."""
  guess = chain.pick(*_COUNTS)

  def stage(dataset: tf.data.Dataset) -> tf.data.Dataset:
    known = dataset.cardinality()
    count = guess if known < 0 else known
    return dataset.apply(tf.data.experimental.assert_cardinality(count))

  if chain.may_end_early:
    chain.add(f"assert_cardinality(if known, else {guess})", stage, False)
    chain.fails_for_ever = True


def _set_option(chain: Chain, name: str, value: object) -> None:
  options = tf.data.Options()
  *groups, field = name.split(".")
  setattr(functools.reduce(getattr, groups, options), field, value)
  chain.add(
      f"with_options({field}={value})", lambda d: d.with_options(options), False
  )


def _options(chain: Chain) -> None:
  _set_option(chain, *chain.pick(*_OPTIONS))


_MIDDLE = {
    random_stages.add_map: 8.0,
    random_stages.add_filter: 5.0,
    random_stages.add_take_while: 0.6,
    random_stages.add_random_stage: 2.5,
    random_stages.add_effect: 1.2,
    random_stages.add_scan: 0.6,
    random_merges.add_zip: 1.0,
    random_merges.add_enumerate: 0.7,
    random_merges.add_copy: 1.8,
    random_merges.add_inner_datasets: 2.0,
    random_merges.add_windows: 1.0,
    random_batching.add_batch_and_unbatch: 1.2,
    random_batching.add_unbatch_of_lists: 0.5,
    _ignore_errors: 3.0,
    _shuffle: 3.0,
    _cache: 1.0,
    _repeat: 1.2,
    _take: 1.2,
    _skip: 0.8,
    _shard: 0.8,
    _prefetch: 0.8,
    _assert_cardinality: 0.4,
    _options: 0.5,
}


def pipeline(seed: int, directory: pathlib.Path) -> Chain:
  """Returns the pipeline of `seed`, whose files it writes into `directory`."""
  chain = Chain(seed, directory)
  chain.grow(random_sources.SOURCES)
  for _ in range(chain.pick(1, 2, 2, 3, 3, 4, 5)):
    chain.grow(_MIDDLE)
  if chain.chance(0.8):
    random_batching.add_batch(chain)
  for last in (_ignore_errors, _cache, _repeat, _prefetch, _options, _options):
    if chain.chance(0.1):
      last(chain)
  if not chain.has_effects:  # Or stock would not save an `Assert`.
    ignore = tf.data.experimental.ExternalStatePolicy.IGNORE
    _set_option(chain, "experimental_external_state_policy", ignore)
  if chain.symbolic and not chain.has_effects:
    _set_option(chain, "experimental_symbolic_checkpoint", True)
  return chain
