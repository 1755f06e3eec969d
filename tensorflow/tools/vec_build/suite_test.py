# SPDX-License-Identifier: Apache-2.0
"""Tests that the test runner lets no failure pass."""

import contextlib
import io
from pathlib import Path
import sys

from absl.testing import absltest
from absl.testing import parameterized

from vec_build import environment
from vec_build import suite
from vec_build.project import Project

PROGRAM = """
import os, unittest
class Test(unittest.TestCase):
  def testPasses(self): pass
  def testSkips(self): self.skipTest("")
  def testVaries(self): {}
{}
"""


class SuiteTest(parameterized.TestCase):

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
    project = Project(Path(self.create_tempdir()))
    environment.python(project).parent.mkdir(parents=True)
    environment.python(project).symlink_to(sys.executable)
    (project.root / "a_test.py").write_text(PROGRAM.format(body, main))
    with contextlib.redirect_stdout(io.StringIO()):
      tally = suite.run_python(project, ["a_test.py"])
    self.assertEqual(suite.summary(tally), expected)


if __name__ == "__main__":
  absltest.main()
