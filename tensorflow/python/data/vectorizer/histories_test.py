# SPDX-License-Identifier: Apache-2.0
"""Compares random histories of random pipelines with stock's."""

import pathlib
import re

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.histories import census
from tensorflow.python.data.vectorized_testing.histories import judge
from tensorflow.python.data.vectorized_testing.histories import search
from tensorflow.python.data.vectorized_testing.histories.drawing import cases
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  dataset_options,
)

_TENSORFLOW = pathlib.Path(__file__).parents[3]
_PASSES = "core/kernels/vectorized/engine/plan/passes/passes.cc"

# Each theme comes twice with oneDNN, and twice without.
_PIPELINES = 4 * len(cases.THEMES)
_HISTORIES = 2

_SAYS_IF_ONEDNN_IS_ON = """\
def life_0(seen, saved):
  from tensorflow.python.util import _pywrap_util_port
  seen.append(str(_pywrap_util_port.IsMklEnabled()))"""


class HistoriesTest(tf.test.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.judge = cls.enter_context(judge.Judge())

  def testSameAsStockWithEveryOperator(self):
    pipelines = search.distinct_pipelines(0, _PIPELINES)
    compared = set()
    for finding in search.search(self.judge, pipelines, _HISTORIES):
      verdict = finding.ruling.verdict
      if verdict.is_same:
        compared.add(finding.program.pipeline)
      if verdict.is_failure:
        with self.subTest(finding.title):
          self.fail(finding.script())
    self.assertGreaterEqual(len(compared), 0.95 * _PIPELINES)
    operators = census.all_operators(_TENSORFLOW)
    self.assertContainsSubset({"Scan", "Skip"}, operators)
    self.assertContainsSubset(operators, self.judge.operators)
    counts = self.judge.counts
    self.assertGreater(counts["by_column"], counts["by_row"])

  def testRunsWithoutEachPass(self):
    table = (_TENSORFLOW / _PASSES).read_text()
    optional = re.findall(r'{"(\w+)", \d, \w+(?:, true)?}', table)
    self.assertCountEqual(optional, dataset_options.PASSES)
    pipelines = search.distinct_pipelines(0, _PIPELINES)
    drawn = "".join(str(cases.draw(n, 0).program()) for n in pipelines)
    self.assertCountEqual(
        {*re.findall(r"skip_passes\('(\w*)'\)", drawn)}, ["", *optional]
    )

  def testRunsWithOneDnnAndWithout(self):
    drawn = {cases.draw(number, 0).onednn for number in range(_PIPELINES)}
    self.assertEqual(drawn, {False, True})
    for onednn in drawn:
      program = cases.Program(
          ("def pipeline(): pass",), (_SAYS_IF_ONEDNN_IS_ON,), onednn=onednn
      )
      ruling = self.judge.rule(program)
      self.assertEqual([ruling.expected, ruling.actual], [[str(onednn)]] * 2)


if __name__ == "__main__":
  tf.test.main()
