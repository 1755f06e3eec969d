# SPDX-License-Identifier: Apache-2.0
"""Resumes vectorized pipelines from stored checkpoints of format 1."""

import functools
import pathlib

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.vectorized_testing.helpers import format1_fixtures
from tensorflow.python.data.vectorized_testing.helpers import iterations

_FIXTURES = pathlib.Path(__file__).resolve().parent / "fixtures" / "format1"
_CHECKPOINTS = [
    (f"_{name}_{kind}", name, kind)
    for name, kind in format1_fixtures.CHECKPOINTS
]


@functools.cache
def _written(name):
  return iterations.record(format1_fixtures.as_written(name))


class Format1Test(tf.test.TestCase, parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.enter_context(format1_fixtures.among_the_files())

  @parameterized.named_parameters(_CHECKPOINTS)
  def testResumes(self, name, kind):
    rest = _written(name)[format1_fixtures.PIPELINES[name].position :]
    checkpoint = format1_fixtures.start(name, kind)
    iterator, path = checkpoint.iterator, str(_FIXTURES / name / kind)
    with self.subTest("once"):
      checkpoint.read(path).assert_consumed()
      iterations.assert_same(rest, iterations.record(iterator))
    with self.subTest("again"):
      checkpoint.read(path).assert_consumed()
      seen = []
      # At once, among the rows that were in flight, and then farther on.
      for count in (0, 2, 9):
        seen += iterations.record(iterator, count)
        # Restoring makes a new iterator behind the same handle.
        iterator._restore_from_tensors(iterator._serialize_to_tensors())
      iterations.assert_same(rest, seen + iterations.record(iterator))

  @parameterized.parameters(format1_fixtures.GRAPHS)
  def testGraph(self, name):
    graph = (_FIXTURES / name / "graph.pb").read_bytes()
    self.assertIn(b"OptimizeDatasetV1000", graph)
    dataset = dataset_ops.from_variant(
        tf.raw_ops.DatasetFromGraph(graph_def=graph),
        format1_fixtures.as_written(name).element_spec,
    )
    iterations.assert_same(_written(name), iterations.record(dataset))


if __name__ == "__main__":
  tf.test.main()
