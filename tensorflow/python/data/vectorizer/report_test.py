# SPDX-License-Identifier: Apache-2.0
"""Tests for `explain_vectorization` and `strict`."""

import contextlib
import weakref

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.experimental.ops import global_shuffle_op
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
explain = tf.data.experimental.explain_vectorization
vectorize = tf.data.experimental.vectorize

_MODES = ("eager", "function", "graph")


def _noisy(x):
  doubled = x * 2
  return doubled + tf.random.poisson([], 9.0, tf.int64)


def _printing(x):
  tf.cond(x > 3, lambda: tf.print(x), tf.no_op)
  return x


@tf.function
def _largest(x):
  return tf.unique(tf.stack([x, 4])).y[-1] + 1


def _python(x):
  return tf.numpy_function(abs, [x], tf.int64)


def _looping(x):
  return tf.while_loop(lambda y: y < 9, lambda y: [y + 2], [x])[0] + 1


def _in_mode(mode, function):
  """Returns what `function` returns, eagerly or while a graph is built."""
  if mode == "function":
    results = []
    tf.function(lambda: results.append(function()), autograph=False)()
    return results[0]
  with tf.Graph().as_default() if mode == "graph" else contextlib.nullcontext():
    return function()


class TableTest(base.VectorizeTestBase):

  @parameterized.parameters(*_MODES)
  def testTable(self, mode):
    def table():
      dataset = Dataset.range(9).filter(lambda x: x > 2, name="large")
      dataset = dataset.map(tf.square, num_parallel_calls=2).ignore_errors()
      return str(explain(dataset.batch(2)))

    self.assertEqual(
        _in_mode(mode, table).splitlines(),
        [
            "stage           status",
            "--------------  --------------",
            "range           gives blocks",
            "filter (large)  vectorized",
            "map             vectorized",
            "ignore_errors   passes through",
            "batch           passes through",
        ],
    )

  def testEveryInputOnce(self):
    lines = tf.data.TextLineDataset(["a", "b"]).map(tf.strings.length)
    report = explain(Dataset.zip(lines, lines.skip(1), Dataset.range(3)))
    self.assertEqual(
        [stage.name for stage in report.stages],
        ["text_line", "map", "skip", "range", "zip"],
    )

  def testSameForAVectorizedPipelineAndUnderTheSwitch(self):
    dataset = Dataset.range(9).map(_noisy).batch(2)
    expected = str(explain(dataset))
    self.assertEqual(str(explain(vectorize(dataset))), expected)
    with switches.set_to("1"):
      self.assertEqual(str(explain(dataset)), expected)

  def testDatasetsFromOutsideAFunction(self):
    dataset = Dataset.range(9).map(_largest)
    self.assertEqual(
        _in_mode("function", lambda: base.statuses(dataset.map(tf.square))),
        [base.PARTLY, base.VECTORIZED],
    )

  def testDatasetArgumentOfAFunction(self):
    found = []
    tf.function(lambda d: found.extend(base.statuses(d.map(tf.square))))(
        Dataset.range(9)
    )
    self.assertEqual(found, [base.VECTORIZED])

  def testRunsNothing(self):
    def build():
      dataset = Dataset.range(50).shuffle(50, seed=1)
      return dataset.map(lambda x: x + calls.assign_add(1) * 0)

    calls = tf.Variable(0, dtype=tf.int64)
    dataset = build()
    explain(dataset)
    self.assertEqual(calls, 0)
    self.assertAllEqual(list(dataset), list(build()))


def _rows(report):
  return [f"{'>' * stage.depth}{stage.name}" for stage in report.stages]


class NamesTest(base.VectorizeTestBase):

  @parameterized.product(
      [
          {"names": names, "build": build}
          for names, build in (
              ("counter", Dataset.counter),
              ("range enumerate", lambda: Dataset.range(3).enumerate()),
              ("from_generator", lambda: Dataset.from_generator(list, tf.int8)),
              ("list_files tf_record", lambda: tf.data.TFRecordDataset(
                  Dataset.list_files(__file__), num_parallel_reads=2)),
              ("list_files interleave >text_line", lambda: Dataset.list_files(
                  __file__).interleave(tf.data.TextLineDataset)),
              ("range flat_map >counter >take >map batch", lambda: (
                  Dataset.range(3).flat_map(
                      lambda x: Dataset.counter(x).take(2).map(tf.square)
                  ).batch(2))),
              ("range flat_map >range >interleave >>range", lambda: (
                  Dataset.range(3).flat_map(
                      lambda x: Dataset.range(x).interleave(Dataset.range)))),
              ("range counter sample_from_datasets", lambda: (
                  Dataset.sample_from_datasets(
                      [Dataset.range(3), Dataset.counter()], [0.5, 0.5]))),
              ("range map ragged_batch", lambda: base.unoptimized(
                  Dataset.range(3).map(tf.range)).ragged_batch(2)),
              ("range map bucket_by_sequence_length", lambda: (
                  Dataset.range(3).map(tf.range).bucket_by_sequence_length(
                      tf.size, [2], [2, 2]))),
              ("range map skip", lambda: Dataset.range(3).apply(
                  lambda d: d.map(tf.square).skip(1))),
          )
      ],
      mode=("eager", "function"),
  )  # fmt: skip
  def testAsWritten(self, names, build, mode):
    report = _in_mode(mode, lambda: explain(build()))
    self.assertEqual(_rows(report), names.split())
    for stage in report.stages:
      self.assertRegex(stage.line, r"^report_test\.py:\d+: ")

  def testEachCallInALoop(self):
    dataset = Dataset.range(3)
    for _ in range(2):
      dataset = dataset.enumerate()
    self.assertEqual(_rows(explain(dataset)), ["range"] + ["enumerate"] * 2)

  def testStatusesOfCallsThatMakeSeveralDatasets(self):
    lines = tf.data.TextLineDataset(Dataset.from_generator(list, tf.string))
    report = explain(Dataset.zip(Dataset.counter(), lines).enumerate())
    self.assertEqual(
        {s.name for s in report.stages if s.status.value == "gives blocks"},
        {"counter", "text_line"},
    )

  def testDatasetIsStillFreedAtOnce(self):
    dataset = Dataset.range(3).enumerate()
    reference = weakref.ref(dataset)
    del dataset
    self.assertIsNone(reference())


class ObstacleTest(base.VectorizeTestBase):

  @parameterized.product(
      [
          dict(zip(("function", "status", "op", "code", "advice"), case))
          for case in (
              (_noisy, base.PARTLY, "RandomPoissonV2", "doubled +", "draws"),
              (_printing, base.PARTLY, "PrintV2", "tf.print(x)", "side effect"),
              (_largest, base.PARTLY, "Unique", "tf.unique", "each row"),
              (_python, base.NOT, "PyFunc", "numpy_function", "calls Python"),
          )
      ],
      mode=_MODES,
  )
  def testNamesOpLineAndReason(self, function, status, op, code, advice, mode):
    report = _in_mode(mode, lambda: explain(Dataset.range(9).map(function)))
    stage = report.stages[1]
    self.assertEqual(stage.status.value, status)
    obstacle = stage.obstacles[0]
    self.assertEqual(obstacle.op, op)
    self.assertRegex(obstacle.line, r"^report_test\.py:\d+: ")
    self.assertIn(code, obstacle.line)
    self.assertIn(advice, obstacle.advice)
    lines = str(report).splitlines()
    self.assertIn(status, lines[3])
    self.assertEqual(lines[4], f"  | {op}: {obstacle.advice}")
    self.assertEqual(lines[5], f"  |   {obstacle.line}")

  @parameterized.parameters(*_MODES)
  def testState(self, mode):
    def resources():
      return (
          tf.Variable(0, dtype=tf.int64),
          base.static_table(),
          tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0),
      )

    eager_resources = resources()

    def report():
      offset, static, mutable = (
          resources() if mode == "graph" else eager_resources
      )
      dataset = Dataset.range(9).map(static.lookup).map(lambda x: x + offset)
      return explain(dataset.map(mutable.lookup).map(offset.assign_add))

    _, *readers, writer = _in_mode(mode, report).stages
    self.assertEqual([s.status.value for s in readers], [base.VECTORIZED] * 3)
    self.assertIn("side effect", writer.obstacles[0].advice)

  def testLineOfACustomOp(self):
    # As `tf.load_op_library` defines the op's function.
    library = {"tf": tf}
    exec("def custom(x):\n  return tf.raw_ops.Unique(x=[x]).y", library)
    dataset = Dataset.range(9).map(lambda x: library["custom"](x))
    (obstacle,) = explain(dataset).stages[1].obstacles
    self.assertRegex(obstacle.line, r"^report_test\.py:\d+: .*\"custom\"")

  def testLoop(self):
    dataset = Dataset.range(9).map(_looping)
    self.assertEqual(base.statuses(dataset), [base.VECTORIZED])


class TruthTest(base.VectorizeTestBase):
  """Compares the report on a pipeline's one function with what then runs."""

  @parameterized.named_parameters(
      ("Plain", lambda d, f: d.map(f)),
      ("AfterScan", lambda d, f: d.scan(0, lambda s, x: (s, x)).map(f)),
      ("AfterUnique", lambda d, f: d.unique().map(f).batch(100)),
      ("AfterCachedShuffle", lambda d, f: d.shuffle(9).cache().map(f)),
      ("BeforeUnique", lambda d, f: d.map(f).unique()),
      ("BeforeWindow", lambda d, f: d.map(f).window(9).flat_map(lambda w: w)),
      ("InFlatMap", lambda d, f: Dataset.range(1).flat_map(
          lambda _: Dataset.range(600).map(f))),
      ("InInterleave", lambda d, f: Dataset.range(2).interleave(
          lambda _: Dataset.range(300).map(f), 2, num_parallel_calls=2)),
  )  # fmt: skip
  def testVectorized(self, build):
    dataset = build(Dataset.range(600), lambda x: (x + 1) * 3 - 2 * x)
    self.assertEqual(base.statuses(dataset), [base.VECTORIZED])
    with self.assertRunsByColumn(600):
      self.assertNotEmpty(list(vectorize(dataset, strict=True)))

  @parameterized.named_parameters(
      ("Synchronous", "synchronous=True",
       lambda d: d.map(tf.square, synchronous=True)),
      ("GlobalShuffle", "hides it",
       lambda d: global_shuffle_op._global_shuffle(d.map(tf.square), 1)),
      ("Unordered", "deterministic=False",
       lambda d: d.map(_python, 2, deterministic=False)),
  )  # fmt: skip
  def testNotVectorized(self, advice, build):
    dataset = build(Dataset.range(30))
    self.assertEqual(base.statuses(dataset), [base.NOT])
    self.assertIn(advice, str(explain(dataset)))
    with self.assertEngineIsIdle():
      self.assertCountEqual(
          iterations.record(vectorize(dataset)), iterations.record(dataset)
      )

  @parameterized.named_parameters(
      ("BeforeAnInnerShuffle", lambda d: d.map(tf.square).shuffle(5, 1)),
      ("BeforeAnInnerCache", lambda d: d.map(tf.square).cache()),
      ("BeforeAnInnerUnique", lambda d: d.map(tf.square).unique()),
      ("AfterAnInnerUnique", lambda d: d.unique().map(tf.square)),
  )
  def testInnerFunctionRunsAsReported(self, finish):
    dataset = Dataset.range(1).flat_map(lambda _: finish(Dataset.range(600)))
    (status,) = base.statuses(dataset)
    with row_counts.counting() as counts:
      self.assertLen(list(vectorize(dataset)), 600)
    self.assertEqual(counts.rows >= 600, status != base.NOT, status)

  def testFunctionOfACapturedDatasetRunsAsReported(self):
    inner = Dataset.range(600).map(tf.square)
    dataset = Dataset.range(1).flat_map(lambda _: inner)
    with row_counts.counting() as counts:
      self.assertLen(list(vectorize(dataset)), 600)
    expected = base.VECTORIZED if counts.rows >= 600 else base.NOT
    self.assertEqual(base.statuses(dataset), [expected])


class StrictTest(base.VectorizeTestBase):

  @parameterized.parameters(*_MODES)
  def testRaisesTheReport(self, mode):
    def check():
      dataset = Dataset.range(9).map(tf.square).map(_python).batch(2)
      for each in dataset, vectorize(dataset):
        with self.assertRaises(ValueError) as raised:
          vectorize(each, strict=True)
        self.assertIn(str(explain(dataset)), str(raised.exception))

    _in_mode(mode, check)

  @parameterized.parameters(*_MODES)
  def testAcceptsAMapAfterBatch(self, mode):
    def check():
      batches = Dataset.range(9).batch(2).prefetch(1)
      for dataset in batches.map(_python), batches.map(_noisy).map(_python):
        vectorize(dataset, strict=True)
        self.assertFalse(any(s.obstacles for s in explain(dataset).stages))
      with self.assertRaisesRegex(ValueError, "not vectorized"):
        vectorize(batches.unbatch().map(_python), strict=True)

    _in_mode(mode, check)

  def testAcceptsAPartlyVectorizedStage(self):
    self.assertEquivalent(
        lambda: Dataset.range(5).map(_largest), [base.PARTLY], strict=True
    )


if __name__ == "__main__":
  tf.test.main()
