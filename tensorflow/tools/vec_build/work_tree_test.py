# SPDX-License-Identifier: Apache-2.0
"""Tests for taking patches to git and back, and to another release."""

import contextlib
import io
import json
import shutil
from unittest import mock

from absl.testing import absltest

from vec_build import base_wheel
from vec_build import build_test_base as testing
from vec_build import environment
from vec_build import series
from vec_build import system
from vec_build import upgrade


class WorkTreeTestBase(testing.BuildTestBase):

  def setUp(self):
    super().setUp()
    self.tree = environment.open_work_tree(self.base())
    self.tree.import_series()
    self.file = self.project.work_tree / testing.MODULE

  def git(self, *args):
    return system.git(self.project.work_tree, *args, GIT_EDITOR="true")

  def edit(self, old, new):
    self.file.write_text(self.file.read_text().replace(old, new))

  def patched(self, text=testing.NUMBERS):
    patches = series.read(self.project.patches)
    return series.apply(patches, lambda _: text.encode())[testing.MODULE]


class WorkTreeTest(WorkTreeTestBase):

  def testCommitBecomesAPatchAndComesBack(self):
    self.edit("n9 = 9", "n9 = 'nine'")
    self.git("commit", "--all", "--message=Spell nine\n\nThe reason.")
    self.assertIn("wrote spell-nine.patch", self.tree.export_series())
    self.assertEqual(self.patched(), self.file.read_bytes())
    shutil.rmtree(self.project.work_tree)
    self.assertEmpty(environment.open_work_tree(self.base()).export_series())
    self.assertIn("The reason.", self.git("log", "-1"))

  def testNewPatchFileJoinsWorkInProgress(self):
    self.edit("n9 = 9", "n9 = 'committed'")
    self.git("commit", "--all", "--message=Mine")
    self.edit("n29 = 29", "n29 = 'edited'")
    self.add_patch("theirs", "n20 = 20", "n20 = 'pulled'")
    self.tree.import_series()
    for word in ("one", "committed", "edited", "pulled"):
      self.assertIn(word, self.file.read_text())
    with self.fails("Commit or stash"):
      self.tree.export_series()

  def testPatchChangedOnBothSides(self):
    self.edit("'one'", "'here'")
    self.git("commit", "--all", "--amend", "--no-edit")
    self.add_patch("one", "n1 = 1\n", "n1 = 'there'\n")
    with self.fails("one.patch has changed both"):
      self.tree.import_series()
    self.tree.import_series(prefer_tree=True)
    self.tree.export_series()
    self.assertIn(b"'here'", self.patched())

  def testPatchCannotAddAFile(self):
    self.file.with_name("new.py").write_text("x = 1\n")
    self.git("add", ".")
    self.git("commit", "--message=New")
    with self.fails("new.patch adds, removes or renames"):
      self.tree.export_series()


class UpgradeTest(WorkTreeTestBase):

  def upgrade(self, numbers, dry_run=False):
    """Moves to a release whose one module is `numbers`."""
    files = {**testing.UPSTREAM, testing.MODULE: numbers}

    def download(_, requirement, directory, *__):
      name, version = requirement.replace("-", "_").split("===")
      return testing.make_wheel(directory, name, version, files)

    self.output = io.StringIO()
    with mock.patch.object(base_wheel, "download", download):
      with contextlib.redirect_stdout(self.output):
        upgrade.run(self.base(), "2.23.0", dry_run)

  def testMovesThePinsAndThePatches(self):
    numbers = testing.NUMBERS.replace("n3 = 3", "n3 = 'new'")
    self.upgrade(numbers)
    self.assertIn("one.patch does not apply", self.output.getvalue())
    self.assertIn("docs/copied_behaviours.md", self.output.getvalue())
    self.assertIn(b"'one'", self.patched(numbers))
    pins = json.loads(self.project.pin_file.read_bytes())["sha256"]
    self.assertCountEqual(
        pins, [f"tensorflow{c}-2.23.0-{testing.TAG}.whl" for c in ("", "_cpu")]
    )

  def testDryRunNamesEachPatchThatFails(self):
    self.add_patch("ten", "n10 = 10", "n10 = 0")
    self.add_patch("twenty", "n20 = 20", "n20 = 0")
    numbers = testing.NUMBERS.replace("n1 =", "a =").replace("n20 =", "b =")
    with self.fails("must be mended for 2.23.0"):
      self.upgrade(numbers, dry_run=True)
    named = [w for w in self.output.getvalue().split() if w.endswith(".patch")]
    self.assertEqual(named, ["one.patch", "twenty.patch"])
    self.assertEqual(self.project.version, "2.22.0")

  def testConflictIsLeftToMend(self):
    numbers = testing.NUMBERS.replace("n1 = 1\n", "n1 = 1.0\n")
    with self.fails("Mend the conflict"):
      self.upgrade(numbers)
    self.file.write_text(numbers.replace("1.0", "'mended'"))
    self.git("add", ".")
    self.git("rebase", "--continue")
    self.tree.export_series()
    self.assertIn(b"'mended'", self.patched(numbers))

  def testTreeOfAnotherReleaseIsRefused(self):
    base = self.base()
    self.project.pin_file.write_text('{"version": "2.23.0"}')
    with self.fails("holds TensorFlow 2.22.0, but .* 2.23.0"):
      environment.open_work_tree(base)


if __name__ == "__main__":
  absltest.main()
