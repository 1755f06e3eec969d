# SPDX-License-Identifier: Apache-2.0
"""Tests for sharing out files and patches among the commits."""

from absl.testing import absltest

from vec_build import build_test_base as testing
from vec_build import system
from vec_build.upstream import plan
from vec_build.upstream import weave

SOURCES = {
    "tensorflow/a.py": b"from tensorflow import helper\n",
    "tensorflow/b.py": b"def f():\n  from tensorflow import a\n",
    "tensorflow/c.py": b"from tensorflow.helper import name\n",
    "tensorflow/helper.py": b"",
}
A, B, C = (plan.Feature(name, "", files=[f"{name}.py"]) for name in "abc")


class PlanTest(absltest.TestCase):

  def testImportsBringHelpersAndFeatures(self):
    steps = plan.steps([A, B, C], SOURCES, {})
    self.assertEqual(plan.needed_by(["b"], steps), steps[:2])
    (alone,) = plan.needed_by(["c"], steps)
    self.assertEqual(alone.files, {"tensorflow/c.py", "tensorflow/helper.py"})

  def testFileOrPatchOfNoFeature(self):
    with self.assertRaisesRegex(system.BuildError, r"c\.py\nstray\.patch"):
      plan.steps([A, B], SOURCES, {"stray.patch": ""})

  def testFeatureAheadOfOneItNeeds(self):
    with self.assertRaisesRegex(system.BuildError, "b must come after a"):
      plan.steps([B, A, C], SOURCES, {})


class WeaveTest(absltest.TestCase):

  def setUp(self):
    super().setUp()
    states = ["a\nz\n", "a\nb\nz\n", "a\nb\nc\nz\n", "a\nB\nc\nz\n"]
    patches = {
        name: testing.make_patch(name, before, after)
        for name, before, after in zip("bcB", states, states[1:])
    }
    self.weave = weave.Weave(patches, lambda _: states[0].encode())

  def testNeighbouringLinesComeApart(self):
    self.assertEmpty(self.weave.files([]))
    for patches, lines in (("c", "acz"), ("bB", "aBz"), ("bcB", "aBcz")):
      text = self.weave.files(set(patches))[testing.MODULE].decode()
      self.assertEqual(text.splitlines(), list(lines))

  def testPatchThatChangesAnothersLine(self):
    with self.assertRaisesRegex(system.BuildError, "B changes .* that b adds"):
      self.weave.files({"B"})


if __name__ == "__main__":
  absltest.main()
