# SPDX-License-Identifier: Apache-2.0
"""Resumes vectorized pipelines from stored checkpoints of each format."""

import functools
import pathlib

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.vectorized_testing.helpers import checkpoint_entries
from tensorflow.python.data.vectorized_testing.helpers import frozen_checkpoints
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import row_counts

_FIXTURES = pathlib.Path(__file__).resolve().parent / "fixtures"
_CHECKPOINTS = [
    (f"_{series}_{name}_{kind}", series, name, kind)
    for series in frozen_checkpoints.SERIES
    for name, kind in frozen_checkpoints.checkpoints(series)
]

# The operators that a plan of each level can have.
_LEVEL1 = "BlockBatch BlockFlatMap BlockRun Range ShuffledSlices Slices stock"
_ONLY_EXPLICIT = "Cache GroupByWindow Rebatch SparseBatch"
_LEVEL3 = f"""
    {_LEVEL1} AssertCardinality Concatenate Csv DirectedInterleave Interleave
    PaddedBatch ParallelInterleave Prefetch Random Repeat RepeatedTensor Scan
    Shard Shuffle ShuffleAndRepeat Skip Take TakeWhile Tensor TextLines Unbatch
    Windows Zip"""
_LEVEL4 = "CacheFile GroupByReducer ShuffledRecords Stored"


@functools.cache
def _written(series, name):
  pipeline = frozen_checkpoints.SERIES[series][name]
  dataset = frozen_checkpoints.as_written(pipeline.unordered or pipeline)
  return iterations.record(dataset)


class FormatsTest(tf.test.TestCase, parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.enter_context(frozen_checkpoints.among_the_files())

  @parameterized.named_parameters(_CHECKPOINTS)
  def testResumes(self, series, name, kind):
    pipeline = frozen_checkpoints.SERIES[series][name]
    arrange = sorted if pipeline.unordered else list
    rest = arrange(_written(series, name)[pipeline.position :])
    checkpoint = frozen_checkpoints.start(pipeline, kind)
    iterator, path = checkpoint.iterator, str(_FIXTURES / series / name / kind)
    with self.subTest("once"):
      with row_counts.counting() as counts:
        checkpoint.read(path).assert_consumed()
        iterations.assert_same(rest, arrange(iterations.record(iterator)))
      # Some pipelines of format 1 have no function, or no rows left for it.
      if series != "format1":
        self.assertGreater(counts.rows, 0)
    with self.subTest("again"):
      checkpoint.read(path).assert_consumed()
      seen = []
      # At once, among the rows that were in flight, and then farther on.
      for count in (0, 2, 9):
        seen += iterations.record(iterator, count)
        # Restoring makes a new iterator behind the same handle.
        iterator._restore_from_tensors(iterator._serialize_to_tensors())
      iterations.assert_same(rest, arrange(seen + iterations.record(iterator)))

  @parameterized.parameters(
      ("format2_level1", "explicit", _LEVEL1),
      ("format2_level1", "symbolic", _LEVEL1),
      ("format2_level3", "explicit", f"{_LEVEL3} {_ONLY_EXPLICIT}"),
      ("format2_level3", "symbolic", _LEVEL3),
      ("format3_level4", "explicit", f"{_LEVEL3} {_ONLY_EXPLICIT} {_LEVEL4}"),
      ("format3_level4", "symbolic", f"{_LEVEL3} ShuffledRecords"),
  )
  def testFixturesHoldEachOperatorWithRowsInFlight(self, series, kind, names):
    operators = set()
    for index in (_FIXTURES / series).glob(f"*/{kind}.index"):
      path = index.with_suffix("")
      self.assertEmpty(frozen_checkpoints.lacks(path), path)
      for entry in checkpoint_entries.of_file(str(path)):
        operators.update(entry.split("/operator=")[1:])
    self.assertContainsSubset(names.split(), {o.split()[0] for o in operators})

  @parameterized.parameters(frozen_checkpoints.GRAPHS)
  def testGraph(self, name):
    graph = (_FIXTURES / "format1" / name / "graph.pb").read_bytes()
    self.assertIn(b"OptimizeDatasetV1000", graph)
    pipeline = frozen_checkpoints.SERIES["format1"][name]
    dataset = dataset_ops.from_variant(
        tf.raw_ops.DatasetFromGraph(graph_def=graph),
        frozen_checkpoints.as_written(pipeline).element_spec,
    )
    iterations.assert_same(
        _written("format1", name), iterations.record(dataset)
    )


if __name__ == "__main__":
  tf.test.main()
