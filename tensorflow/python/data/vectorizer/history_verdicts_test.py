# SPDX-License-Identifier: Apache-2.0
"""Tests how far each excuse for a difference from stock reaches."""

import itertools

from absl.testing import absltest
from absl.testing import parameterized

from tensorflow.python.data.vectorized_testing.histories import verdicts

Verdict = verdicts.Verdict


def _runs(text):
  """Returns a function that gives the runs between bars, round and round."""
  runs = itertools.cycle(text.split("|"))
  return lambda: next(runs).split()


def _verdict(actual, plain, restored="", rewound="never", has_state=False):
  again = _runs(plain)
  oracle = verdicts.Oracle(again(), again)
  if restored:
    oracle = oracle._replace(
        restored=_runs(restored),
        rewound=_runs(rewound),
        saves_may_race=has_state,
    )
  return verdicts.weigh(actual.split(), oracle, confirmations=4).verdict


class HistoryVerdictsTest(parameterized.TestCase):

  @parameterized.parameters(
      ("1 2 3", Verdict.SAME),
      ("1 3 2", Verdict.SAME_AS_ANOTHER_RUN),
      ("1 4 4", Verdict.STOCK_RACES),
      ("0 2 3", Verdict.DIFFERS),
      ("", Verdict.DIFFERS),
      ("1 2 crashes", Verdict.CRASHES),
      ("1 2 hangs", Verdict.HANGS),
      ("1 2 raises", Verdict.DIFFERS),
  )
  def testRaceExcusesOnlyElementsFromThereOn(self, actual, verdict):
    self.assertIs(_verdict(actual, "1 2 3 | 1 3 2"), verdict)

  @parameterized.parameters(
      ("AError 1 BError", Verdict.SAME_BUT_FOR_RACING_ERRORS),
      ("AError 2 BError", Verdict.DIFFERS),
      ("AError 1 CError", Verdict.DIFFERS),
      ("AError 1", Verdict.DIFFERS),
  )
  def testRacingErrorsExcuseNoElement(self, actual, verdict):
    plain = "AError 1 AError | BError 1 BError"
    self.assertIs(_verdict(actual, plain), verdict)

  @parameterized.parameters(
      ("1 2 3", "1 2 hangs", Verdict.STOCK_HANGS),
      ("1 2 hangs", "1 2 hangs", Verdict.STOCK_HANGS),
      ("1 2 3", "1 2 crashes", Verdict.STOCK_CRASHES),
      ("1 3 4", "1 2 hangs", Verdict.DIFFERS),
      ("1", "1 2 crashes", Verdict.DIFFERS),
      ("1 hangs", "1 2 hangs", Verdict.HANGS),
      ("1 2 crashes", "1 2 hangs", Verdict.CRASHES),
      ("1 2 hangs", "1 2 crashes", Verdict.HANGS),
      ("1 2 3 crashes", "1 2 crashes", Verdict.CRASHES),
  )
  def testStocksFailureExcusesOnlyWhatItDidNotSee(self, actual, plain, verdict):
    self.assertIs(_verdict(actual, plain), verdict)

  def testTwoWaysToPlayAreNoRace(self):
    oracle = verdicts.Oracle(["1"], again=lambda: ["2"])
    self.assertIs(verdicts.weigh(["3"], oracle, 4).verdict, Verdict.DIFFERS)

  def testFailureOfOneRunIsNoRace(self):
    self.assertIs(_verdict("1 4", "1 2 | 1 crashes"), Verdict.DIFFERS)

  @parameterized.parameters(
      ("1 3", "1 hangs", Verdict.DIFFERS),
      ("1 3", "1 crashes", Verdict.DIFFERS),
      ("1 3", "1 raises", Verdict.DIFFERS),
      ("1 3", "1 2 3", Verdict.DIFFERS),
      ("1 3", "1 3", Verdict.SAME_AS_RESTORED),
      ("1 crashes", "1 hangs", Verdict.CRASHES),
      ("1 crashes", "1 crashes", Verdict.STOCK_CRASHES),
  )
  def testStocksRestoreExcusesOnlyTheSame(self, actual, restored, verdict):
    self.assertIs(_verdict(actual, "1 2 3", restored), verdict)

  def testRacingRestoreExcusesOnlyAPipelineWithState(self):
    runs = "1 6", "1 2", "1 4 | 1 5"
    self.assertIs(_verdict(*runs), Verdict.DIFFERS)
    self.assertIs(_verdict(*runs, has_state=True), Verdict.STOCK_RACES)

  def testGoesBackOnlyWhereStocksCheckpointLosesItsPlace(self):
    self.assertIs(
        _verdict("1 1 2", "1 2 3", "1 3 4", rewound="1 1 2"),
        Verdict.SAME_AS_REWOUND,
    )
    self.assertIs(
        _verdict("1 1 2", "1 2 3", "1 2 3", rewound="1 1 2"), Verdict.DIFFERS
    )


if __name__ == "__main__":
  absltest.main()
