# SPDX-License-Identifier: Apache-2.0
"""Tests for `explain_vectorization(measure=...)`."""

import dataclasses
import os
import pathlib
import time

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
explain = tf.data.experimental.explain_vectorization
vectorize = tf.data.experimental.vectorize

# Far more than all else in these pipelines takes.
_NAP_SECONDS = 0.05


def _nap(x):
  time.sleep(_NAP_SECONDS)
  return x


def _nap_briefly(x):
  time.sleep(_NAP_SECONDS / 2)
  return x


def _napping(x):
  x = tf.numpy_function(abs, [x], tf.int64)
  return tf.numpy_function(_nap, [x], tf.int64) + 1


def _sleepy_numbers():
  return map(_nap, range(1000))


def _inverting(x):
  matrix = tf.eye(300) + tf.cast(x, tf.float32)
  return tf.linalg.inv(matrix, name="inverse")[0, 0]


def _jpegs(count):
  pixels = np.random.default_rng(0).integers(
      256, size=(256, 256, 3), dtype="u1"
  )
  return tf.fill([count], tf.io.encode_jpeg(pixels))


def _decode(contents):
  return tf.io.decode_jpeg(contents)


def _total(contents):
  return tf.reduce_sum(tf.cast(_decode(contents)[0], tf.int32))


def _summing_in_a_loop(clip):
  return tf.while_loop(
      lambda i, _: i < tf.size(clip),
      lambda i, total: (i + 1, total + _total(clip[i])),
      (0, 0),
  )


def _reading_a_dataset(clip):
  frames = Dataset.from_tensor_slices(clip).map(_decode)
  return frames.batch(99).get_single_element()


def _shuffled_frames(clip):
  return Dataset.from_tensor_slices(clip).map(_decode).shuffle(2)


def _rows(report):
  return {stage.name: stage.rows for stage in report.stages}


class CountsTest(base.VectorizeTestBase):

  @parameterized.parameters(False, True)
  def testRowsOfEachStage(self, optimized):
    dataset = Dataset.from_tensor_slices(np.arange(900)).shuffle(9).repeat(2)
    dataset = dataset.map(lambda x: x, name="same").filter(lambda x: x % 3 == 0)
    dataset = dataset.enumerate().flat_map(
        lambda _, x: Dataset.range(x, x + 2).map(tf.square, name="inner")
    )
    dataset = dataset.map(base.increment, 2).batch(100)
    with self.assertEngineRuns(1800):
      report = explain(
          dataset if optimized else base.unoptimized(dataset), measure=99
      )
    self.assertEqual(
        _rows(report),
        {
            "from_tensor_slices": 1800,
            "shuffle": 1800,
            "repeat": 1800,
            "map (same)": 1800,
            "filter": 600,
            "enumerate": 600,
            "flat_map": 1200,
            "range": 1200,
            "map (inner)": 1200,
            "map": 1200,
            "batch": 12,
        },
    )
    self.assertEqual(report.elements, 12)
    self.assertNear(sum(stage.share for stage in report.stages), 1, 1e-9)

  def testStagesThatStayStocks(self):
    dataset = Dataset.range(500).map(lambda x: x // 2).unique()
    dataset = dataset.map(tf.square, synchronous=True, name="slow")
    report = explain(dataset, measure=1000)
    self.assertEqual([s.rows for s in report.stages], [500, 500, 250, 250])
    self.assertEqual([s.column_share for s in report.stages[2:4]], [0, 0])
    for stage in report.stages:
      self.assertGreater(stage.cpu_seconds, 0, stage.name)
      self.assertBetween(stage.serial_seconds, 0, stage.cpu_seconds)

  def testShareOnColumns(self):
    dataset = Dataset.range(5000).map(lambda x: tf.stack([x, -x]))
    dataset = dataset.map(tf.unique).padded_batch(500)
    _, stacking, choosing, _ = explain(dataset, measure=10).stages
    self.assertGreater(stacking.column_share, 0.9)
    self.assertEqual(choosing.column_share, 0)

  def testStopsOnAnEndlessPipeline(self):
    report = explain(vectorize(Dataset.counter().map(tf.square)), measure=7)
    self.assertEqual((report.elements, report.stages[-1].rows), (7, 7))

  def testEmptyPipeline(self):
    report = explain(Dataset.range(0).map(tf.square), measure=3)
    self.assertEqual(_rows(report), {"range": 0, "map": 0})
    self.assertIn("0 elements", str(report))

  def testWithoutMeasureNothingIsKnown(self):
    report = explain(Dataset.range(3))
    self.assertIsNone(report.bottleneck)
    self.assertIsNone(report.stages[0].rows)


class BottleneckTest(base.VectorizeTestBase):

  @parameterized.parameters(None, 2)
  def testPython(self, calls):
    dataset = Dataset.range(999).map(lambda x: x).map(_napping, calls, name="z")
    report = explain(dataset.map(tf.square).batch(2), measure=4)
    stage = report.bottleneck
    self.assertEqual((stage.name, stage.op), ("map (z)", "PyFunc"))
    self.assertRegex(stage.line, r"^measuring_test\.py:\d+: return .*_nap")
    self.assertIn("It mostly waits", stage.advice)
    self.assertGreaterEqual(stage.wait_seconds, 7 * _NAP_SECONDS)
    self.assertLess(stage.cpu_seconds, stage.wait_seconds)

  @parameterized.parameters(
      {"synchronous": True}, {"num_parallel_calls": 2, "deterministic": False}
  )
  def testPythonInAStageOfStocks(self, **arguments):
    dataset = Dataset.range(999).map(tf.square)
    dataset = dataset.map(_napping, name="z", **arguments).prefetch(1).batch(2)
    stage = explain(dataset, measure=4).bottleneck
    self.assertEqual(stage.name, "map (z)")
    self.assertGreaterEqual(stage.wait_seconds, 6 * _NAP_SECONDS)

  def testGenerator(self):
    spec = tf.TensorSpec([], tf.int64)
    dataset = Dataset.from_generator(_sleepy_numbers, output_signature=spec)
    stage = explain(dataset.map(tf.square).batch(2), measure=4).bottleneck
    self.assertEqual(stage.name, "from_generator")
    self.assertIn("Dataset.from_generator(_sleepy", stage.line)
    self.assertEqual(stage.op, "GeneratorDataset")

  def testOpInsideAnInterleave(self):
    dataset = Dataset.range(4).interleave(
        lambda _: Dataset.range(50).map(_inverting), 2, num_parallel_calls=2
    )
    stage = explain(dataset.batch(10), measure=10).bottleneck
    self.assertEqual((stage.name, stage.depth), ("map", 1))
    self.assertEqual(stage.op, "MatrixInverse")
    self.assertIn("tf.linalg.inv", stage.line)


class CauseTest(base.VectorizeTestBase):
  """Decoding takes far longer than all else in these pipelines."""

  @parameterized.product(
      [
          {"build": build}
          for build in (
              lambda d: d.map(lambda clip: tf.map_fn(
                  _decode, clip, fn_output_signature=tf.uint8)),
              lambda d: d.map(_summing_in_a_loop),
              lambda d: d.map(_summing_in_a_loop, synchronous=True),
              lambda d: d.map(_reading_a_dataset),
              lambda d: d.flat_map(_shuffled_frames),
              lambda d: d.map(_shuffled_frames).flat_map(lambda x: x),
              lambda d: d.map(_shuffled_frames).flat_map(
                  lambda x: x.map(tf.size)),
              lambda d: d.flat_map(
                  lambda x: Dataset.from_tensor_slices(x).map(_total).unique()),
              lambda d: d.unbatch().flat_map(
                  lambda x: Dataset.from_tensors(_decode(x))),
              lambda d: d.unbatch().scan(0, lambda n, x: (n + 1, _decode(x))),
          )
      ],
      frames=(3, 40),
  )  # fmt: skip
  def testNamesTheDecoder(self, build, frames):
    clips = Dataset.from_tensors(_jpegs(frames)).repeat(120 // frames)
    stage = explain(build(clips), measure=999).bottleneck
    self.assertEqual(stage.op, "DecodeJpeg")
    self.assertIn("return tf.io.decode_jpeg(contents)", stage.line)

  def testSaysWhetherTheOpWasTimed(self):
    for synchronous in False, True:
      images = Dataset.from_tensor_slices(_jpegs(9))
      report = explain(images.map(_total, synchronous=synchronous), measure=9)
      self.assertEqual(report.stages[1].guessed, synchronous)
      self.assertEqual("probably DecodeJpeg" in str(report), synchronous)

  @parameterized.parameters(0, 1, 2)
  def testFusedMaps(self, costly):
    dataset = Dataset.from_tensor_slices((_jpegs(64), tf.range(64)))
    for i in range(3):
      work = _total if i == costly else tf.strings.length
      dataset = dataset.map(
          lambda x, y, work=work: (x, y + work(x)), tf.data.AUTOTUNE
      )
    dataset = base.with_options(
        dataset.prefetch(1), experimental_optimization__map_fusion=True
    )
    with self.assertEngineRuns(64) as counts:
      report = explain(dataset, measure=64)
    self.assertLess(counts.rows, 3 * 64, "Stock has fused no maps.")
    self.assertIs(report.bottleneck, report.stages[1 + costly])
    self.assertIn("tf.io.decode_jpeg", report.bottleneck.line)
    self.assertEqual([stage.rows for stage in report.stages], [64] * 5)

  def testCostliestOpComesFirst(self):
    def work(x):
      return tf.unique([x, 1]).y[0], _inverting(x)

    with self.assertEngineRuns(9):
      stage = explain(Dataset.range(9).map(work), measure=9).stages[1]
    self.assertEqual([o.op for o in stage.obstacles][0], "MatrixInverse")
    self.assertIn("Unique", [o.op for o in stage.obstacles])

  def testOpsOfAPythonLoopCountAsOne(self):
    def work(x):
      x = tf.py_function(_nap, [x], tf.int64)
      for _ in range(12):
        x = tf.numpy_function(_nap_briefly, [x], tf.int64)
      return x

    with self.assertEngineRuns(2):
      stage = explain(Dataset.range(2).map(work), measure=2).stages[1]
    self.assertIn("_nap_briefly", stage.line)
    self.assertIn("_nap_briefly", stage.obstacles[0].line)

  def testThreadsOfAnOpAreItsProcessorTime(self):
    matrices = Dataset.from_tensors(tf.ones([1024, 1024])).repeat(4)
    start = time.process_time()
    with self.assertEngineRuns(4):
      report = explain(matrices.map(lambda x: (x @ x)[0, 0]), measure=4)
    stage = report.stages[2]
    self.assertGreater(stage.cpu_seconds, 0.3 * (time.process_time() - start))
    self.assertLess(stage.wait_seconds, stage.cpu_seconds / 4)

  def testPrefetchNeverWaits(self):
    report = explain(Dataset.range(999).map(tf.square).prefetch(1), measure=999)
    self.assertEqual(report.stages[-1].wait_seconds, 0)
    self.assertEqual(report.stages[-1].rows, 999)


class TraceTest(base.VectorizeTestBase):

  @parameterized.named_parameters(
      ("Shuffle", lambda d: d.shuffle(30, seed=1).repeat(2)),
      ("Cache", lambda d: d.shuffle(30, seed=1).cache()),
      ("Random", lambda d: Dataset.zip(d, Dataset.random(4, True))),
      ("Sampled", lambda d: Dataset.sample_from_datasets(
          [d, d.skip(5)], seed=2, rerandomize_each_iteration=True)),
      ("Captured", lambda d: (lambda inner: Dataset.range(2).flat_map(
          lambda _: inner))(d.shuffle(30, seed=1))),
      ("Vectorized", lambda d: vectorize(d.shuffle(30, seed=1)).batch(3)),
  )  # fmt: skip
  def testLaterEpochsStayTheSame(self, build):
    written, dataset = (build(Dataset.range(30).map(tf.square)) for _ in "12")
    for count in 1000, 3:
      self.assertGreaterEqual(explain(dataset, measure=count).elements, 3)
      iterations.assert_same(
          iterations.record(written), iterations.record(dataset)
      )

  def testWritesNoCacheAndReadsAWholeOne(self):
    folder = self.create_tempdir()
    for name in "", os.path.join(folder, "cache"):
      dataset = Dataset.range(30).map(tf.square).cache(name)
      self.assertEqual(_rows(explain(dataset, measure=99))["map"], 30)
      self.assertEmpty(os.listdir(folder))
      self.assertLen(list(dataset), 30)
      self.assertEqual(_rows(explain(dataset, measure=99))["map"], 0)

  def testStagesAreInTheProfilersTrace(self):
    dataset = Dataset.range(3000).map(tf.square, name="squares").batch(100)
    folder = pathlib.Path(self.create_tempdir())
    with self.assertEngineRuns(), tf.profiler.experimental.Profile(str(folder)):
      list(vectorize(dataset))
    (trace,) = folder.rglob("*.xplane.pb")
    for name in b"Vectorized::Range", b"Vectorized::Batch", b"squares":
      self.assertIn(name, trace.read_bytes())


class DisplayTest(base.VectorizeTestBase):

  def _report(self):
    markup = lambda x: tf.unique([x, len("<script>&" * 30)]).y  # noqa: E731
    dataset = Dataset.range(9).map(markup, name="n" * 200).map(_napping)
    return explain(dataset, measure=2)

  def testTextFits(self):
    report = self._report()
    large = dataclasses.replace(
        report.bottleneck, rows=10**10, cpu_seconds=1e5, line="x" * 300, depth=9
    )
    large = dataclasses.replace(report, stages=[large], bottleneck=large)
    for each in report, large, dataclasses.replace(report, bottleneck=None):
      self.assertLessEqual(max(map(len, str(each).splitlines())), 100)
    self.assertRegex(str(report), r"(?m)^map .*% #{6,}$")
    self.assertIn("Bottleneck: map, with", str(report))

  def testAtMostFiveOps(self):
    def work(x):
      x = tf.cast(x, tf.float32)[None, None] + 1
      for op in tf.linalg.inv, tf.linalg.cholesky, tf.linalg.sqrtm:
        x = op(x)
      return tf.linalg.det(x), tf.unique(x[0]).y, tf.nn.softmax(x), x @ x

    report = explain(Dataset.range(9).map(work))
    ops = [obstacle.op for obstacle in report.stages[1].obstacles]
    self.assertEqual(
        [op in str(report) for op in ops], [True] * 5 + [False] * 2
    )
    self.assertIn("And 2 more.", str(report))

  def testHtmlIsEscaped(self):
    page = self._report()._repr_html_()
    self.assertIn("&lt;script&gt;&amp;", page)
    self.assertNotIn("<script>", page)
    self.assertIn("<table>", page)


class BadInputTest(base.VectorizeTestBase):

  @parameterized.parameters(
      (0, ValueError), (-1, ValueError), (1.5, TypeError), (True, TypeError)
  )
  def testCount(self, count, error):
    with self.assertRaisesRegex(error, "`measure`"):
      explain(Dataset.range(3), measure=count)

  def testInAFunction(self):
    with self.assertRaisesRegex(ValueError, "made eagerly"):
      tf.function(lambda: explain(Dataset.range(3), measure=1))()

  def testErrorOfThePipeline(self):
    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Assert"):
      explain(Dataset.range(9).map(base.failing_at(2)), measure=5)


if __name__ == "__main__":
  tf.test.main()
