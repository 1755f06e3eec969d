# SPDX-License-Identifier: Apache-2.0
"""Compares pipelines as people write them with themselves under `vectorize`."""

import pathlib

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  catalog,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  description,
)

_EPOCHS = 2
# The engine counts only the rows that go through a function.
_WITHOUT_FUNCTIONS = ("word2vec",)


def _shapes(dataset):
  return [tf.nest.map_structure(lambda x: x.shape, batch) for batch in dataset]


def _saves_operators(dataset):
  (state,) = iter(dataset)._serialize_to_tensors().values()
  return b"::Engine" in tf.io.serialize_tensor(state).numpy()


class RealPipelinesTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.named_parameters((f"_{n}", n) for n in catalog.PIPELINES)
  def testSameAsWritten(self, name):
    data = description.Data(pathlib.Path(self.create_tempdir()), tiny=True)
    deterministic = catalog.PIPELINES[name].deterministic
    observe = iterations.record if deterministic else _shapes
    written = catalog.build(name, data)
    expected = [observe(written) for _ in range(_EPOCHS)]
    # An error would be recorded alike on both sides.
    self.assertGreater(len(_shapes(written)), 1)

    dataset = tf.data.experimental.vectorize(catalog.build(name, data))
    self.assertEqual(dataset.element_spec, written.element_spec)
    with row_counts.counting() as counts:
      for epoch in expected:
        iterations.assert_same(epoch, observe(dataset))
    if name in _WITHOUT_FUNCTIONS:
      self.assertTrue(_saves_operators(dataset))
      self.assertFalse(_saves_operators(written))
    else:
      self.assertGreaterEqual(counts.rows, len(expected[0]))
      self.assertGreater(counts.by_column, 0)


if __name__ == "__main__":
  tf.test.main()
