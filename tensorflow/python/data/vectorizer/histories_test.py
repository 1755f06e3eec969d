# SPDX-License-Identifier: Apache-2.0
"""Compares random histories of random pipelines with stock's."""

import contextlib
import os
import subprocess
import sys

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import stock
from tensorflow.python.data.vectorized_testing.histories import judge
from tensorflow.python.data.vectorized_testing.histories import search
from tensorflow.python.data.vectorized_testing.histories.drawing import cases

Verdict = judge.Verdict

_SEEDS = range(0, 2000, 2)
_SEEDS_IN_A_TEST = 200

_RESTORE_LOSES_A_ROW = """\
class Reader(Reader):
  def restore(self, saved):
    super().restore(saved)
    self.read(1)"""

# Stock loses rows when it is restored here, so its checkpoints are no oracle.
_ROWS_AFTER_A_HEADER = """\
def pipeline():
  path = written("csv", 20, "")
  ds = tf.data.experimental.CsvDataset(path, [tf.int64, [""]], header=True)
  ds = ds.map(lambda n, _: n + 0).{stage}
  options = tf.data.Options()
  options.experimental_optimization.apply_default_optimizations = False
  return ds.with_options(options)"""

_SAVES_AFTER_THE_ERROR = """\
def life_0(seen, saved):
  a = Reader(vectorize(configured(pipeline(), symbolic=True)))
  seen += a.read(2)
  a.restore(a.save())
  seen += a.read(3)"""

_RESTORES_AFTER_ANOTHER_EPOCH = """\
def life_0(seen, saved):
  ds = vectorize(pipeline())
  a = Reader(ds)
  seen += a.read(2)
  saved[0] = a.save()
  seen += Reader(ds).read(5)
  a.restore(saved[0])
  seen += a.read(20)
  seen += Reader(ds).read(5)"""


def _program(statement):
  life = f"def life_0(seen, saved): {statement}"
  return cases.Program(("def pipeline(): pass",), (life,))


class HistoriesTest(tf.test.TestCase, parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    stack = contextlib.ExitStack()
    cls.addClassCleanup(stack.close)
    cls.judge = stack.enter_context(judge.started())

  def setUp(self):
    super().setUp()
    self.judge.planted = ()
    self.judge.patience = judge.PATIENCE_SECONDS
    self.judge.counts.clear()

  @parameterized.parameters(range(0, len(_SEEDS), _SEEDS_IN_A_TEST))
  def testSameAsStock(self, first):
    seeds = _SEEDS[first : first + _SEEDS_IN_A_TEST]
    same = 0
    for finding in search.search(self.judge, seeds):
      verdict = finding.ruling.verdict
      same += verdict.is_same
      if verdict.is_failure or verdict is Verdict.INVALID:
        with self.subTest(seed=finding.seed):
          self.fail(finding.script())
    self.assertGreaterEqual(same, 0.8 * len(seeds))
    self.assertGreater(self.judge.counts["rows"], len(seeds))
    self.assertGreater(self.judge.counts["by_column"], len(seeds))

  @parameterized.named_parameters(
      ("BeforeAnError", "map(lambda n: 9 // (n - 2))", _SAVES_AFTER_THE_ERROR),
      ("ToItsEpoch", "shuffle(5, seed=3)", _RESTORES_AFTER_ANOTHER_EPOCH),
  )
  def testCheckpointThatGoesBackAsStocksMay(self, stage, life):
    program = cases.Program(
        (_ROWS_AFTER_A_HEADER.format(stage=stage),),
        (life,),
        has_state="shuffle" in stage,
        has_fixed_epochs=True,
        symbolic=life is _SAVES_AFTER_THE_ERROR,
    )
    self.assertIs(self.judge.rule(program).verdict, Verdict.SAME_AS_REWOUND)

  def testFindsAndShrinksAPlantedFault(self):
    self.judge.planted = (_RESTORE_LOSES_A_ROW,)
    findings = search.search(self.judge, _SEEDS[:100])
    found = next(f for f in findings if f.ruling.verdict is Verdict.DIFFERS)
    small = search.shrunk(self.judge, found)
    self.assertLess(len(str(small.program)), len(str(found.program)))
    self.assertLessEqual(small.program.pipeline[-1].count("ds ="), 2)
    (life,) = small.program.lives
    self.assertEqual(life.count(".save("), 1)

    def run(pipeline, environment):
      program = small.program._replace(pipeline=pipeline)
      path = self.create_tempfile(
          content=small._replace(program=program).script()
      ).full_path
      return subprocess.run(
          [sys.executable, path],
          env={**environment, "TMPDIR": self.get_temp_dir()},
          capture_output=True,
          text=True,
      )

    faulty = run((_RESTORE_LOSES_A_ROW, *small.program.pipeline), os.environ)
    self.assertIn("AssertionError: At ", faulty.stderr)
    sound = run(small.program.pipeline, stock.environment())
    self.assertEqual(sound.returncode, 0, sound.stderr)

  @parameterized.parameters(
      ("os._exit(1)", Verdict.CRASHES),
      ("os.read(os.pipe()[0], 1)", Verdict.HANGS),
      ("all(itertools.count(1))", Verdict.HANGS),
  )
  def testSurvivesAFailureOfOurs(self, expression, verdict):
    program = _program("folder()")
    self.judge.planted = (f"def folder(): {expression}",)
    if verdict is Verdict.HANGS:
      self.judge.patience = 0.5
    self.assertIs(self.judge.rule(program).verdict, verdict)
    self.judge.planted, self.judge.patience = (), judge.PATIENCE_SECONDS
    self.assertIs(self.judge.rule(program).verdict, Verdict.SAME)

  @parameterized.parameters(
      ("seen.append(os.urandom(16).hex())", Verdict.STOCK_RACES),
      ("os._exit(1)", Verdict.STOCK_CRASHES),
      ("1 / 0", Verdict.INVALID),
  )
  def testDoesNotCompareWhereStockFails(self, statement, verdict):
    self.assertIs(self.judge.rule(_program(statement)).verdict, verdict)


if __name__ == "__main__":
  tf.test.main()
