# SPDX-License-Identifier: Apache-2.0
"""Runs the conformance table."""

import collections

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters.testing import cases
from tensorflow.python.ops.parallel_for.converters.testing import op_table
from tensorflow.python.ops.parallel_for.converters.testing import oracle


def _named_cases():
  seen = collections.Counter()
  for case in cases.CASES:
    name = case.op_types[0]
    seen[name] += 1
    yield f"_{name}_{seen[name]}", case


def setUpModule():
  # Grappler would take most of the time, and could hide an op that fails.
  tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
  tf.debugging.disable_traceback_filtering()


class ConformanceTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.named_parameters(_named_cases())
  def testEqualsLoop(self, case):
    oracle.check(self, case)

  def testEveryAddedOpHasACaseThatConverts(self):
    converting = [case for case in cases.CASES if not case.loops]
    covered = set().union(*(case.op_types for case in converting))
    # These have state, and `random_converters_test.py` covers them.
    covered |= {"RandomUniformInt", "RngReadAndSkip"}
    self.assertEmpty(set(registry.converters()) - covered)

  def testManualListsTheConverters(self):
    self.assertEqual(
        op_table.PAGE.read_text("utf-8"), op_table.page(), "Run op_table.py."
    )


if __name__ == "__main__":
  tf.test.main()
