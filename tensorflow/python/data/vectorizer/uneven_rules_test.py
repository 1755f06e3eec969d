# SPDX-License-Identifier: Apache-2.0
"""Tests the rules for rows that differ in shape or in their arguments."""

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import uneven_cases
from tensorflow.python.data.vectorized_testing.helpers import uneven_rows
from tensorflow.python.data.vectorizer import vectorize_test_base as base


def _cases(*tables):
  return [
      (f"_{table.__name__}{i}_{case.ops.split()[0]}", table, i)
      for table in tables
      for i, case in enumerate(table())
  ]


class UnevenRulesTest(base.VectorizeTestBase):

  @parameterized.named_parameters(_cases(*uneven_cases.TABLES))
  def testSameBits(self, table, index):
    case = table()[index]
    self.assertContainsSubset(case.ops.split(), uneven_rows.ops_of(case))
    uneven_rows.check(table, index)

  def testPortablePathWithoutOneDnn(self):
    # These are the ops that have loops for each instruction set.
    own_loops = ("Adjust", "Resize", "Random", "Lower", "Sub")
    environment = {"TF_DATA_MAX_ISA": "portable", "TF_ENABLE_ONEDNN_OPTS": "0"}
    with processes.start(environment) as process:
      for name, table, index in _cases(*uneven_cases.TABLES):
        if any(op in table()[index].ops for op in own_loops):
          with self.subTest(name):
            process.call(uneven_rows.check, table, index)


if __name__ == "__main__":
  tf.test.main()
