# SPDX-License-Identifier: Apache-2.0
"""Plants faults on our side of histories, and checks that they are found."""

import os
import subprocess
import sys

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import stock
from tensorflow.python.data.vectorized_testing.histories import judge
from tensorflow.python.data.vectorized_testing.histories import search
from tensorflow.python.data.vectorized_testing.histories import verdicts
from tensorflow.python.data.vectorized_testing.histories.drawing import cases

Verdict = verdicts.Verdict

_CRASH = "os._exit(1)"
_SLEEP = "os.read(os.pipe()[0], 1)"
_SPIN = "all(itertools.count(1))"
_FAULT = "def fault(a=None): {}"
_RACE = "seen.append(os.urandom(16).hex())"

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


_WITHOUT_PREFETCH = """\
def pipeline():
  options = tf.data.Options()
  options.experimental_optimization.inject_prefetch = False
  numbers = tf.data.Dataset.range(3)
  return {}.with_options(options)"""
_STOCK_DROPS_EPOCHS = (
    "tf.data.Dataset.zip(numbers.map(lambda n: 6 // n).shuffle(1).take(9)"
    ".repeat(3), tf.data.Dataset.range(99))"
)
_ONLY_ERRORS = "numbers.map(lambda n: 1 // (n // 9))"

_READS_TWICE = """\
def life_0(seen, saved):
  a = Reader(vectorize(pipeline()))
  seen += a.read(20)
  seen += a.read(1)"""

_LAST_READ_GIVES_MORE = """\
class Reader(Reader):
  def read(self, count):
    return super().read(count) if count > 1 else ["int64() [3]"]"""

# Bookmarks do not call `fault`, so it strikes only real checkpoints.
_RESTORES_WITH_A_FAULT = """\
def life_0(seen, saved):
  a = Reader(tf.data.Dataset.range(9))
  seen += a.read(2)
  a.restore(a.save())
  if hasattr(a, "iterator"):
    fault(a)
  seen += a.read(3)"""


def _program(*statements, definition="pass"):
  life = f"def life_0(seen, saved): {'; '.join(statements)}"
  return cases.Program((definition, "def pipeline(): pass"), (life,))


class HistoryJudgeTest(tf.test.TestCase, parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.judge = cls.enter_context(judge.Judge())

  def setUp(self):
    super().setUp()
    self.judge.planted = ()
    self.judge.patience = judge.PATIENCE_SECONDS
    self.judge.stock_patience = judge.STOCK_PATIENCE_SECONDS

  def rule(self, program):
    return self.judge.rule(program, confirmations=2)

  def verdict(self, program, ours="pass", theirs="pass"):
    """Rules on a program whose `fault` does one thing on each side."""
    hangs = _SLEEP, _SPIN
    self.judge.patience = 1.0 if ours in hangs else judge.PATIENCE_SECONDS
    if theirs in hangs:
      self.judge.stock_patience = 1.0
    self.judge.planted += (_FAULT.format(ours),)
    pipeline = (_FAULT.format(theirs), *program.pipeline)
    return self.rule(program._replace(pipeline=pipeline)).verdict

  @parameterized.parameters(
      (_CRASH, Verdict.CRASHES),
      (_SLEEP, Verdict.HANGS),
      (_SPIN, Verdict.HANGS),
      ("1 / 0", Verdict.DIFFERS),
  )
  def testOurFailureCountsAlthoughStockRaces(self, ours, verdict):
    program = _program(_RACE, "fault()")
    self.assertIs(self.verdict(program, ours), verdict)
    self.assertIs(self.verdict(program), Verdict.STOCK_RACES)

  @parameterized.parameters(_CRASH, _SLEEP)
  def testLostRowCountsAlthoughStocksRestoreFails(self, theirs):
    program = _program()._replace(lives=(_RESTORES_WITH_A_FAULT,))
    self.assertIs(self.verdict(program, "a.read(1)", theirs), Verdict.DIFFERS)
    self.assertIs(self.verdict(program, "pass", theirs), Verdict.SAME)

  @parameterized.parameters(
      (_CRASH, Verdict.STOCK_CRASHES), (_SLEEP, Verdict.STOCK_HANGS)
  )
  def testComparesWhatStockSawBeforeItFailed(self, theirs, verdict):
    program = _program("seen.append(str(LABELS))", "fault()")
    self.assertIs(self.verdict(program, "pass", theirs), verdict)
    self.judge.planted = ("LABELS = -1",)
    self.assertIs(self.verdict(program, "pass", theirs), Verdict.DIFFERS)

  def testOurHangCountsWhereStockIsOnlySlow(self):
    self.judge.stock_patience, self.judge.patience = 0.1, 3.0
    self.judge.planted = (_FAULT.format(_SLEEP),)
    program = _program("fault()", definition=_FAULT.format("time.sleep(1)"))
    self.assertIs(self.rule(program).verdict, Verdict.HANGS)

  def testHistoryThatRaisesOnStockFails(self):
    self.assertIs(self.verdict(_program("1 / 0")), Verdict.INVALID)
    self.assertTrue(Verdict.INVALID.is_failure)

  def testComparesErrorsByOp(self):
    program = _program(
        "seen += Reader(tf.data.Dataset.range(1).map(divided)).read(1)",
        definition="def divided(n): return 1 // n",
    )
    self.judge.planted = ("def divided(n): return 1 % n",)
    ruling = self.rule(program)
    self.assertIs(ruling.verdict, Verdict.DIFFERS)
    self.assertEqual(ruling.expected, ["InvalidArgumentError in floordiv"])
    self.assertEqual(ruling.actual, ["InvalidArgumentError in mod"])

  def testComparesNoOpAfterAZeroByte(self):
    """Stock's message ends there."""
    rows = r"tf.data.Dataset.from_tensors(b'\0').map(tf.strings.to_number)"
    ruling = self.rule(_program(f"seen += Reader({rows}).read(1)"))
    self.assertIs(ruling.verdict, Verdict.SAME)
    self.assertEqual(ruling.actual, ["InvalidArgumentError"])

  def testBoundsStaleness(self):
    """The bound is exact: a buffer of one more element is found."""
    rows = (
        "tf.data.Dataset.range(999)"
        '.map(lambda n: {"n": n, "read": setting() + 0}).prefetch(SIZE)'
    )
    program = _program(
        'change_to(0, "variable")',
        f'seen += staleness(Reader({rows}), "variable", 200, 2)',
        definition="SIZE = 2",
    )._replace(intervenes=True)
    self.assertIs(self.rule(program).verdict, Verdict.SAME)
    self.judge.planted = ("SIZE = 3",)
    self.assertIs(self.rule(program).verdict, Verdict.DIFFERS)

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
    self.assertIs(self.rule(program).verdict, Verdict.SAME_AS_REWOUND)

  @parameterized.named_parameters(
      ("DropsEpochs", _STOCK_DROPS_EPOCHS),
      ("ForgetsItsEnd", f"{_ONLY_ERRORS}.repeat()"),
      ("ForgetsItsEndAfterAShuffle", f"{_ONLY_ERRORS}.shuffle(1).repeat()"),
  )
  def testFaultOfStocksRepeatExcusesOnlyTheRightRows(self, dataset):
    program = cases.Program(
        (_WITHOUT_PREFETCH.format(dataset),), (_READS_TWICE,), has_state=True
    )
    self.assertIs(self.rule(program).verdict, Verdict.SAME_AS_SOUND_REPEAT)
    self.judge.planted = (_LAST_READ_GIVES_MORE,)
    self.assertIs(self.rule(program).verdict, Verdict.DIFFERS)

  def testFindsAndShrinksAPlantedFault(self):
    self.judge.planted = (_RESTORE_LOSES_A_ROW,)
    findings = search.search(self.judge, range(3, 20), 1)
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

    faulty = run((*small.program.pipeline, _RESTORE_LOSES_A_ROW), os.environ)
    self.assertIn("AssertionError: At ", faulty.stderr)
    sound = run(small.program.pipeline, stock.environment())
    self.assertEqual(sound.returncode, 0, sound.stderr)


if __name__ == "__main__":
  tf.test.main()
