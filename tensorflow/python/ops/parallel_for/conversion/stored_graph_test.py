# SPDX-License-Identifier: Apache-2.0
"""Tests that graphs with `MapRowsV1000`, which pfor once emitted, still run."""

import pathlib

import tensorflow as tf

# For each row of `seeds`: three stateless uniform numbers, and its text.
_GRAPH = pathlib.Path(__file__).parents[1] / "testing" / "map_rows_graph.pb"
_SEEDS = [[1, 2], [3, 4], [50, 60]]


def _imported(output):
  graph = tf.compat.v1.GraphDef.FromString(_GRAPH.read_bytes())
  wrapped = tf.compat.v1.wrap_function(
      lambda: tf.graph_util.import_graph_def(graph, name=""), []
  )
  return wrapped.prune("seeds:0", output)


class StoredGraphTest(tf.test.TestCase):

  def testHoldsTheOp(self):
    self.assertIn(b"MapRowsV1000", _GRAPH.read_bytes())

  def testRuns(self):
    self.assertAllEqual(
        _imported("noise:0")(tf.constant(_SEEDS)),
        [tf.random.stateless_uniform([3], seed) for seed in _SEEDS],
    )
    self.assertAllEqual(
        _imported("text:0")(tf.constant(_SEEDS)),
        [b"<[1 2]>", b"<[3 4]>", b"<[50 60]>"],
    )

  def testCompilesWithXla(self):
    noise = _imported("noise:0")
    draw = tf.function(tf.random.stateless_uniform, jit_compile=True)
    self.assertAllClose(
        tf.function(lambda s: noise(s), jit_compile=True)(tf.constant(_SEEDS)),
        [draw([3], tf.constant(seed)) for seed in _SEEDS],
    )


if __name__ == "__main__":
  tf.test.main()
