# SPDX-License-Identifier: Apache-2.0
"""Tests for `TF_DATA_VECTORIZE_REPORT`."""

import os
import re
import subprocess
import sys

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import plan_records

_PROGRAM = """
import os, sys, time
import numpy as np
import tensorflow as tf

Dataset = tf.data.Dataset

def nap(x):
  time.sleep(0.02)
  return x

def made(name):
  rows = Dataset.range(40).shuffle(40, seed=1)
  return rows.map(lambda x: x * x, name=name).batch(4)

def show(batches):
  print(np.hstack(list(batches)).tolist())

slow = Dataset.range(30).map(lambda x: tf.numpy_function(nap, [x], tf.int64))
show(slow)

idle = made("idle")
for epoch in range(2):
  show(time.sleep(0.1) or batch for batch in idle)
for epoch in range(3):
  show(made("anew"))
made("unread")

summed = made("summed")
print(summed.reduce(np.int64(0), lambda a, b: a + b[0]).numpy())

@tf.function
def total():
  result = np.int64(0)
  for batch in made("traced"):
    result += tf.numpy_function(nap, [batch[0]], tf.int64, stateful=False)
    result = tf.reshape(result, [])
  return result
print(total().numpy(), total().numpy())

resumed = made("resumed")
iterator = iter(resumed)
next(iterator)
path = sys.argv[1] + "/state"
if not os.path.exists(path + ".index"):  # The second run reads the first's.
  tf.train.Checkpoint(it=iterator).write(path)
iterator = iter(resumed)
tf.train.Checkpoint(it=iterator).read(path)
show(iterator)

options = tf.data.Options()
options.experimental_optimization.apply_default_optimizations = False
options.autotune.enabled = False
show(made("plain").with_options(options))

inner = tf.data.experimental.vectorize(made("inner"))
show(inner.map(lambda x: x + 1))

model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
pairs = made("fitted").map(lambda x: (x[:, None] / 1600,) * 2)
model.fit(pairs, epochs=2, shuffle=False, verbose=0)
"""


_PEEKING = """
import time
import tensorflow as tf

rows = tf.data.Dataset.range(20000).map(tf.square, name="rows").shuffle(20000)
next(iter(rows))
for _ in tf.data.Dataset.range(4).map(tf.square, name="trained"):
  time.sleep(0.5)
"""

_SMALL_ROWS = """
import tensorflow as tf

for _ in tf.data.Dataset.range(100000).map(tf.square).batch(10000):
  pass
"""


class ExitReportTest(tf.test.TestCase, parameterized.TestCase):

  def _run(self, program, switch, report):
    return subprocess.run(
        [sys.executable, program, os.path.dirname(program)],
        env={
            **os.environ,
            "TF_DATA_VECTORIZE": switch,
            "TF_DATA_VECTORIZE_REPORT": report,
        },
        capture_output=True,
        text=True,
        check=True,
    )

  @parameterized.parameters(("0", "as written"), ("1", "vectorized"))
  def testOneReportForEachPipeline(self, switch, how):
    program = self.create_tempfile("train.py", _PROGRAM).full_path
    plain, measured = (self._run(program, switch, report) for report in "01")
    self.assertEqual(measured.stdout, plain.stdout)
    self.assertNotIn("The program is", plain.stderr)
    verdict, slow, *others = measured.stderr.split("\ntf.data pipeline, run ")
    self.assertIn("\nThe program is ", verdict)
    self.assertEqual(measured.stderr.count("The program is "), 1)
    self.assertStartsWith(slow, f"{how}, read at train.py:")
    self.assertIn("PyFunc", slow)
    reports = {re.search(r"map \((\w+)\)", text)[1]: text for text in others}
    self.assertLen(reports, len(others))
    epochs = {"idle": 2, "anew": 3, "traced": 2, "fitted": 2}
    epochs.update(summed=1, plain=1, inner=1)
    self.assertCountEqual(reports, [*epochs, "resumed"])
    for name, count in epochs.items():
      self.assertIn(f"\n{10 * count} elements in", reports[name])
      self.assertRegex(reports[name], rf"\) +vectorized +{40 * count} ")
      self.assertIn("train.py:", reports[name])
    self.assertIn("model.fit(pairs", reports["fitted"])
    # The body of a loop in a `tf.function` is the consumer, and no stage.
    self.assertNotRegex(reports["traced"], r"scan|waited .* \((100|9\d)%")

  def testLeavesOutAPeek(self):
    program = self.create_tempfile("train.py", _PEEKING).full_path
    text = self._run(program, "1", "1").stderr
    self.assertIn("The program is not input-bound", text)
    self.assertIn("map (trained)", text)
    self.assertNotRegex(text, r"map \(rows\)|Bottleneck")

  def testVerdictNamesTheBottleneck(self):
    program = self.create_tempfile("train.py", _SMALL_ROWS).full_path
    text = " ".join(self._run(program, "0", "1").stderr.split())
    self.assertRegex(
        text,
        r"The program is input-bound: .* Bottleneck: .* Set"
        r" TF_DATA_VECTORIZE=1.* tf\.data pipeline, run as written",
    )

  def testSwitchMayChangeBetweenEpochs(self):
    dataset = tf.data.Dataset.range(9).map(tf.square)
    self.addCleanup(plan_records.take_runs, "")
    for switch in "010":
      with (
          switches.set_to("1", "TF_DATA_VECTORIZE_REPORT"),
          switches.set_to(switch),
          row_counts.counting() as counts,
      ):
        self.assertLen(list(dataset), 9)
      self.assertEqual(counts.rows, 9 * int(switch))

  def testOpsThatShareTheirWorkKeepTheirBits(self):
    matrices = tf.random.stateless_normal([4, 700, 700], [1, 2])
    dataset = tf.data.Dataset.from_tensor_slices(matrices).map(
        lambda x: (x @ x, tf.reduce_sum(x), tf.reduce_mean(x, 0))
    )
    expected = iterations.record(dataset)
    self.addCleanup(plan_records.take_runs, "")
    with (
        switches.set_to("1", "TF_DATA_VECTORIZE_REPORT"),
        switches.set_to("1"),
        row_counts.counting() as counts,
    ):
      iterations.assert_same(expected, iterations.record(dataset))
    self.assertEqual(counts.rows, 4)

  def testBadValue(self):
    with switches.set_to("yes", "TF_DATA_VECTORIZE_REPORT"):
      with self.assertRaisesRegex(ValueError, "_REPORT to be 1, 0 or empty"):
        iter(tf.data.Dataset.range(3))


if __name__ == "__main__":
  tf.test.main()
