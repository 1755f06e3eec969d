# SPDX-License-Identifier: Apache-2.0
"""Tests that advice is given only where the pipeline bears it out.

The pipelines run, and their times are then replaced, so that no result depends
on the machine's speed.
"""

import re
from unittest import mock

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorizer import plan_records
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset

_NOTHING = "No change to the pipeline is known to make this stage faster."
_SMALL, _LARGE = 1_000, 5_000_000  # Nanoseconds for a row.


def _retime(line, op, nanoseconds, waits):
  """Gives all time to `op`, or to a dataset op of that name."""
  costly = [each for each, _ in line.op_times if re.match(op, each.type)][:1]
  time = nanoseconds * line.rows if costly or re.match(op, line.op) else 0
  line.op_times = [(each, time * (each in costly)) for each, _ in line.op_times]
  line.meter = line.meter._replace(
      cpu=time // 100 if waits else time, wait=time * waits, busy=time, serial=0
  )


def _jpegs(side=64):
  jpeg = tf.io.encode_jpeg(tf.zeros([side, side, 3], tf.uint8))
  return Dataset.from_tensor_slices([jpeg] * 16)


def _decode(contents):
  return tf.io.decode_jpeg(contents, 3)


def _python(x):
  return tf.ensure_shape(tf.numpy_function(abs, [x], x.dtype), x.shape)


def _flip_by_keras():
  flip = tf.keras.layers.RandomFlip(seed=1)
  return lambda x: flip(tf.ensure_shape(_decode(x), [64, 64, 3]))


class AdviceTest(base.VectorizeTestBase):

  def _advice(self, dataset, op, time=_LARGE, waits=False, count=1000):
    def retimed(prefix):
      runs = take_runs(prefix)
      for line in (x for run in runs for plan in run.plans for x in plan):
        _retime(line, op, time, waits)
      return runs

    take_runs = plan_records.take_runs
    with mock.patch.object(plan_records, "take_runs", retimed):
      report = tf.data.experimental.explain_vectorization(
          dataset, measure=count
      )
    self.assertNear(report.bottleneck.share, 1, 1e-6)
    return report.bottleneck.advice

  def testCacheBeforeRandomAugmentation(self):
    images = _jpegs(256).map(_decode).map(tf.image.random_flip_left_right)
    with self.assertEngineRuns():
      advice = self._advice(images.batch(4).repeat(), "DecodeJpeg", count=9)
    self.assertIn("take about 3 MB. Add `cache()` after it", advice)

  def testCacheOfAnUnknownLengthNeedsAWholeEpoch(self):
    images = _jpegs().filter(lambda x: x != "").map(_decode)
    self.assertIn("`cache()`", self._advice(images, "DecodeJpeg"))
    self.assertEqual(self._advice(images, "DecodeJpeg", count=5), _NOTHING)

  @parameterized.named_parameters(
      ("Random", lambda d: d.map(
          lambda x: tf.image.random_flip_left_right(_decode(x)))),
      ("KerasSeed", lambda d: d.map(_flip_by_keras())),
      ("RandomFilter", lambda d: d.filter(
          lambda _: tf.random.uniform([]) < 2).map(_decode)),
      ("Shuffled", lambda d: d.shuffle(9).map(_decode)),
      ("Repeated", lambda d: d.repeat(2).map(_decode)),
      ("Cached", lambda d: d.map(_decode).batch(2).cache()),
      ("CutShort", lambda d: d.map(_decode).take(9)),
      ("TooLarge", lambda d: d.flat_map(
          lambda x: Dataset.range(10**12).map(lambda _: x)
      ).apply(tf.data.experimental.assert_cardinality(10**13)).map(_decode)),
      ("CropsAlready", lambda d: d.shuffle(9).map(
          lambda x: tf.io.decode_and_crop_jpeg(x, [8, 8, 20, 20]))),
  )  # fmt: skip
  def testNothingIsLeft(self, build):
    advice = self._advice(build(_jpegs()), "Decode.*Jpeg", count=40)
    self.assertEqual(advice, _NOTHING)

  @parameterized.parameters(
      (1, 8, "`ratio=4`"), (1, 20, "`ratio=2`"), (1, 48, None), (2, 8, None)
  )
  def testRatio(self, ratio, side, expected):
    def prepare(contents):
      image = tf.io.decode_jpeg(contents, 3, ratio)
      image = tf.image.convert_image_dtype(image, tf.float32)
      return tf.image.resize(image, [side, side])

    advice = self._advice(_jpegs().shuffle(9).map(prepare), "DecodeJpeg")
    self.assertIn(expected or _NOTHING, advice)
    self.assertEqual("changes their values" in advice, bool(expected))

  def testNoRatioIfTheSizeIsUsed(self):
    def prepare(contents):
      image = _decode(contents)
      return tf.image.resize(image, [8, 8]), tf.shape(image)

    advice = self._advice(_jpegs().shuffle(9).map(prepare), "DecodeJpeg")
    self.assertEqual(advice, _NOTHING)

  def testPython(self):
    rows = Dataset.range(64)
    uneven = rows.map(tf.range).map(_python).padded_batch(8)
    for dataset, time, moves in (
        (rows.map(_python).batch(8), _SMALL, True),
        (rows.map(_python).batch(8), _LARGE, False),
        (rows.map(_python), _SMALL, False),
        (uneven, _SMALL, False),
    ):
      advice = self._advice(dataset, "PyFunc", time)
      self.assertIn("Use TensorFlow ops", advice)
      self.assertEqual("after `batch`" in advice, moves)
    advice = self._advice(rows.batch(8).map(_python), "PyFunc", _SMALL)
    self.assertEqual(advice, _NOTHING)

  def testCallsThatWait(self):
    def advice(unbounded):
      rows = Dataset.range(64).map(
          _python, 32, use_unbounded_threadpool=unbounded
      )
      return self._advice(rows, "PyFunc", waits=True)

    self.assertRegex(advice(False), "use_unbounded_threadpool.* another order")
    self.assertEqual(advice(True), _NOTHING)

  def testGenerator(self):
    def rows(*shape):
      return Dataset.from_generator(
          lambda: iter(np.ones((16, 4), "f")),
          output_signature=tf.TensorSpec(shape),
      )

    advice = self._advice(rows(4).batch(2), "FlatMap", _SMALL)
    self.assertIn("Yield whole batches", advice)
    for dataset in rows(4), rows(4).unbatch().batch(2), rows(None).batch(2):
      self.assertEqual(self._advice(dataset, "FlatMap", _SMALL), _NOTHING)
    self.assertEqual(self._advice(rows(4).batch(2), "FlatMap"), _NOTHING)

  def testFiles(self):
    def advice(paths, waits=True, **options):
      lines = tf.data.TextLineDataset(paths, **options).map(base.number)
      return self._advice(lines, "TextLine", waits=waits)

    paths = self.write_numbers(3, lines=5)
    self.assertRegex(advice(paths), "num_parallel_reads.* change the order")
    self.assertEqual(advice(paths, num_parallel_reads=3), _NOTHING)
    self.assertEqual(advice(paths[:1]), _NOTHING)
    self.assertEqual(advice(paths, waits=False), _NOTHING)

  def testNoResizeAfterBatch(self):
    images = Dataset.range(1, 9).map(lambda n: tf.ones([n, 4, 3]))
    images = images.map(lambda x: tf.image.resize(x, [2, 2], "area"))
    self.assertEqual(self._advice(images.batch(4), "Resize", _SMALL), _NOTHING)

  def testObstacle(self):
    rows = Dataset.range(64).shuffle(9).map(tf.square, synchronous=True)
    self.assertIn("drop `synchronous=True`", self._advice(rows, "Map", _SMALL))
    self.assertEqual(self._advice(rows, "Map"), _NOTHING)
    with self.assertEngineRuns(64):  # Stock fuses it with the `batch`.
      self.assertEqual(self._advice(rows.batch(8), "Square", _SMALL), _NOTHING)


if __name__ == "__main__":
  tf.test.main()
