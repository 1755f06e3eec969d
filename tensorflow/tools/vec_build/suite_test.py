# SPDX-License-Identifier: Apache-2.0
"""Tests that the test runner lets no failure pass."""

import contextlib
import io
import os
from pathlib import Path
import re
import sys
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from vec_build import environment
from vec_build import suite
from vec_build.project import Project

PROGRAM = """
import os, time, unittest
class Test(unittest.TestCase):
  def testPasses(self): pass
  def testSkips(self): self.skipTest("")
  def testVaries(self): {}
{}
"""


class SuiteTest(parameterized.TestCase):

  def setUp(self):
    super().setUp()
    root = Path(self.create_tempdir())
    self.project = Project(root, root / "cache")
    environment.python(self.project).parent.mkdir(parents=True)
    environment.python(self.project).symlink_to(sys.executable)

  def run_files(self, **bodies):
    """Returns the summary and output of a run of one file for each body."""
    for name, parts in bodies.items():
      (self.project.root / name).write_text(PROGRAM.format(*parts))
    with contextlib.redirect_stdout(io.StringIO()) as output:
      tally = suite.run_python(self.project, list(bodies))
    return suite.summary(tally), output.getvalue()

  @parameterized.parameters(
      ("pass", "unittest.main()", "2 passed, 0 failed, 1 skipped"),
      ("self.fail()", "unittest.main()", "1 passed, 1 failed, 1 skipped"),
      ("1 / 0", "unittest.main()", "1 passed, 1 failed, 1 skipped"),
      ("os._exit(0)", "unittest.main()", "0 passed, 1 failed"),
      ("pass", "", "0 passed, 1 failed"),
      (
          "pass",
          "unittest.main(exit=False); os.kill(os.getpid(), 9)",
          "2 passed, 1 failed, 1 skipped",
      ),
  )
  def testSummary(self, body, main, expected):
    summary, _ = self.run_files(a=(body, main))
    self.assertEqual(summary, expected)

  @mock.patch.object(suite, "_SECONDS_PER_FILE", 0.5)
  def testTimeout(self):
    summary, output = self.run_files(a=("time.sleep(60)", "unittest.main()"))
    self.assertEqual(summary, "0 passed, 1 failed")
    self.assertIn("timed out", output)

  @mock.patch.dict(os.environ, TF_DATA_VECTORIZE_MUST_PLAN="0")
  def testAFailureToPlanIsAnError(self):
    body = "self.assertEqual(os.environ['TF_DATA_VECTORIZE_MUST_PLAN'], '1')"
    summary, _ = self.run_files(a=(body, "unittest.main()"))
    self.assertEqual(summary, "2 passed, 0 failed, 1 skipped")

  def testNewFilesStartFirstAndThenTheLongest(self):
    quick = ("pass", "unittest.main()")
    slow = ("time.sleep(2)", "unittest.main()")
    self.run_files(a=quick, b=slow)
    with mock.patch.object(os, "sched_getaffinity", return_value={0}):
      _, output = self.run_files(a=quick, b=quick, c=quick)
    self.assertEqual(re.findall(r"(?m)^ok +(\w)", output), ["c", "b", "a"])


if __name__ == "__main__":
  absltest.main()
