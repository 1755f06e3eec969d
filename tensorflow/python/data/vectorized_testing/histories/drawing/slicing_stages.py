# SPDX-License-Identifier: Apache-2.0
"""The stages of random pipelines that pick, reorder or hold rows."""

from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)

Chain: TypeAlias = chain_lib.Chain

_COUNTS = chain_lib.COUNTS
_ROWS_OF_A_LONG_EPOCH = 25


def _ignore_errors(chain: Chain) -> None:
  if not (chain.fails_for_ever or chain.endless):
    chain.call("ignore_errors")
    chain.note_symbolic_is_refused()


def add_shuffle(chain: Chain) -> None:
  size, again = chain.pick(1, 5, 64, 200), chain.chance(0.7)
  size = min(size, chain.most_rows // chain.batch_size or 1)
  chain.call("shuffle", size, "seed=3", f"reshuffle_each_iteration={again}")
  chain.note_opening_late()
  chain.has_state |= again
  chain.reshuffles |= again
  chain.shuffles = True
  if chain.chance(0.5):
    _repeat(chain)


def _cache(chain: Chain) -> None:
  in_file = chain.chance(0.3)
  if in_file and chain.chance(0.5):
    chain.call("snapshot", "tempfile.mkdtemp()", reads_ahead=True)
  else:
    chain.call("cache", 'tempfile.mkdtemp() + "/cache"' * in_file)
  chain.has_state = chain.counts_rows = chain.caches = True
  chain.has_outside_state |= in_file
  chain.can_be_saved &= not in_file
  chain.note_symbolic_is_refused()


def _repeat(chain: Chain) -> None:
  count = chain.pick(2, 2, 3, None, None)
  # To fill a buffer from many short epochs would take seconds.
  if count is None and chain.rows < _ROWS_OF_A_LONG_EPOCH:
    count = 4
  chain.call("repeat", count)
  chain.endless |= count is None
  chain.note_opening_late()


@chain_lib.minds_supply
def _take(chain: Chain) -> None:
  if chain.races:
    return
  count = chain.pick(*_COUNTS, 25)
  chain.call("take", min(count, chain.supply or count))
  chain.rows = min(chain.rows, count)
  # It counts no errors, of which an endless input may have nothing but.
  chain.fails_for_ever |= chain.endless and chain.supply is None
  chain.supply, chain.endless = None, False
  if chain.chance(0.25):  # Which opens again what `take` has abandoned.
    _repeat(chain)


def _skip(chain: Chain) -> None:
  chain.call("skip", chain.pick(*_COUNTS))


def _shard(chain: Chain) -> None:
  chain.call("shard", 3, chain.pick(0, 1, 2))


def _prefetch(chain: Chain) -> None:
  if not chain.sequential:
    size = chain.pick(*_COUNTS, chain_lib.AUTOTUNE)
    chain.call("prefetch", size, reads_ahead=True)


def _assert_cardinality(chain: Chain) -> None:
  if not chain.races:
    count = chain.pick(*_COUNTS, 7, 20)
    chain.add(
        f"ds.apply(tf.data.experimental.assert_cardinality({count}))", False
    )
    chain.fails_for_ever = True


@chain_lib.minds_supply
def _vectorize(chain: Chain) -> None:
  chain.vectorize()


def _unique(chain: Chain) -> None:
  """Adds a transformation that the engine leaves to stock."""
  if not chain.endless:
    chain.map('lambda row: row["n"]')
    chain.call("unique")
    chain.map('lambda n: {"n": n}')
    chain.keys = ["n"]
    chain.note_symbolic_is_refused()


# These take elements of any structure.
STAGES = {
    _ignore_errors: 2.5,
    add_shuffle: 5.0,
    _cache: 1.0,
    _repeat: 1.5,
    _take: 2.0,
    _skip: 0.8,
    _shard: 0.8,
    _prefetch: 1.2,
    _assert_cardinality: 0.3,
    _vectorize: 0.3,
}
STAGES_FOR_ROWS = {_unique: 0.3}
