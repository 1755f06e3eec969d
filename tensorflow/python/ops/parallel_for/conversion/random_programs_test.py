# SPDX-License-Identifier: Apache-2.0
"""Compares `tf.vectorized_map` with a plain loop on seeded random programs."""

import tensorflow as tf

from tensorflow.python.ops.parallel_for.testing import modes
from tensorflow.python.ops.parallel_for.testing import sweep

_PROGRAMS = 200
# Under XLA, the gradient of a shared value that a loop copies for each row.
_ONCE_FAILED = (6676,)


class RandomProgramsTest(tf.test.TestCase):

  def testEqualLoopOrFailOnStockToo(self):
    verdicts = list(sweep.verdicts([*range(_PROGRAMS), *_ONCE_FAILED]))
    others = [found for found in verdicts if found[2] != sweep.EQUAL]
    self.assertEmpty([x for x in others if x[2] not in sweep.ALLOWED])
    self.assertLess(len(others), _PROGRAMS // 20, others)
    # A mode that cannot run at all fails on stock too.
    working = {mode for _, mode, verdict in verdicts if verdict == sweep.EQUAL}
    self.assertEqual(working, set(modes.MODES))

  def testGradientsOfLoopsCompile(self):
    """One has a product of matrices, and the other a second derivative."""
    for found in sweep.verdicts([32033, 36630], ["xla"]):
      self.assertEqual(found[2], sweep.EQUAL, found)


if __name__ == "__main__":
  tf.test.main()
