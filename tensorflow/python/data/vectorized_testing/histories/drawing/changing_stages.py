# SPDX-License-Identifier: Apache-2.0
"""The stages of random pipelines whose inputs a history changes or mends.

They need options under which stock reads nothing ahead unless it is told to.
"""

import math
from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  function_stages,
)
from tensorflow.python.data.vectorized_testing.histories.vocabulary import (
  interventions,
)

Chain: TypeAlias = chain_lib.Chain

_READS = {
    "variable": "setting() + 0",
    "number": 'number_in(path_for_each_row(changing("number"), row["n"]))',
}
_READERS = {
    "records": 'tf.data.TFRecordDataset(changing("records"))',
    "lines": 'tf.data.TextLineDataset(changing("lines"))',
}
_NUMBER = "tf.strings.to_number(text, tf.int64)"


def _reading(chain: Chain) -> None:
  """Adds a `map` that reads a variable or a file for each row."""
  if chain.sequential and not chain.changes:
    chain.changes = chain.pick(*_READS)
    chain.map(f'lambda row: {{**row, "n": row["n"] + {_READS[chain.changes]}}}')


def _relabeled(chain: Chain) -> None:
  """Starts with a file that is replaced while it is repeated."""
  if chain.sequential:
    chain.changes, count = chain.pick(*_READERS), chain.pick(5, 20)
    chain.add(f"{_READERS[chain.changes]}.repeat({count})")
    chain.call("enumerate")
    chain.map(f'lambda n, text: {{"n": n + {_NUMBER}}}')
    chain.rows = count * interventions.LABELS
    # Stock's restore goes on in the new file, and not in the one that was open.
    chain.can_be_saved = False


def _buffered(chain: Chain) -> None:
  """Makes a whole pipeline, whose buffers hold a known number of rows."""
  if not chain.sequential or "deterministic = False" in chain.options:
    return
  chain.changes = chain.pick(*_READS, *_READS, *_READERS)
  calls = chain.pick(None, None, 2)
  ahead, rows_in_element = calls or 0, 1
  if chain.changes in _READS:
    chain.add('tf.data.Dataset.range(2**62).map(lambda n: {"n": n})')
    function = f'lambda row: {{**row, "read": {_READS[chain.changes]}}}'
  else:
    chain.add(f"{_READERS[chain.changes]}.repeat().enumerate()")
    function = f'lambda n, text: {{"n": n, "read": {_NUMBER}}}'
    ahead += interventions.LABELS  # A file that is open stays as it was.
  chain.call("map", function, calls)
  for method in "batch", "map", "prefetch", "batch", "map", "prefetch":
    wanted, size = chain.chance(0.45), chain.pick(1, 2, 4)
    if not wanted:
      continue
    if method == "map":
      chain.call("map", 'lambda row: {**row, "n": row["n"] + 1}', size)
    else:
      chain.call(method, size)
    if method == "batch":
      rows_in_element *= size
    else:
      ahead += size * rows_in_element
  chain.staleness = math.ceil(ahead / rows_in_element)
  chain.batch_size = rows_in_element


def _mendable(chain: Chain) -> None:
  """Adds a `map` that fails on some rows, unless the pipeline is `mended`."""
  if chain.sequential and chain.saves_anyway and not chain.mends:
    n = f'fails_unless(mended, row["n"], {chain.pick(2, 3, 5)})'
    chain.map(f'lambda row: {{**row, "n": {n}}}')
    chain.mends = "function"


def _late_file(chain: Chain) -> None:
  """Starts with files, of which one is missing until the job is resumed."""
  if chain.sequential and chain.saves_anyway:
    first = f'written("records", {chain.pick(20, 33, 40)}, "")'
    chain.add(f'tf.data.TFRecordDataset([{first}, changing("late"), {first}])')
    chain.bare, chain.mends, chain.fails_for_ever = "s", "file", True
    function_stages.add_map(chain)


SOURCES = {_relabeled: 0.3, _buffered: 0.3, _late_file: 0.1}
STAGES = {_reading: 0.5, _mendable: 0.3}
