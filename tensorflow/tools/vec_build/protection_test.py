# SPDX-License-Identifier: Apache-2.0
"""Tests what pip and uv do to the installed wheel, with the real tf-keras."""

from pathlib import Path
import shutil
import subprocess
import sys
import tempfile
import unittest

from absl.testing import absltest
from absl.testing import parameterized

from vec_build import base_wheel
from vec_build import build_test_base as testing
from vec_build import environment
from vec_build import packages
from vec_build import project
from vec_build import system
from vec_build import wheel

_TOOLS = {}


def setUpModule():
  cache = project.Project().cache
  directory = Path(tempfile.mkdtemp())
  unittest.addModuleCleanup(shutil.rmtree, directory)
  _TOOLS["keras"] = base_wheel.download(cache, "tf-keras==2.22.0", directory)
  _TOOLS["uv"] = packages.python_with(cache, "uv==0.13.15").with_name("uv")


class ProtectionTest(testing.BuildTestBase):
  """The scratch directory, with its stock wheels, is the package index."""

  def setUp(self):
    super().setUp()
    self.installer = "pip"
    self.python = environment.python(self.project)
    system.run(sys.executable, "-m", "venv", "--without-pip", self.project.venv)
    (self.site,) = self.project.venv.glob("lib/*/site-packages")
    shutil.copy(_TOOLS["keras"], self.scratch)
    self.ours = self.build()

  def build(self, **settings):
    return wheel.build(self.base(**settings), self.scratch / "dist")

  def pip(self, command, *args):
    python = f"--python={self.python}"
    if self.installer == "uv":
      words = [_TOOLS["uv"], "pip", command, python]
    else:
      words = [sys.executable, "-m", "pip", python, command]
    system.run(*words, *args, cwd=self.scratch)

  def install(self, *args):
    self.pip("install", "--no-index", "--find-links=.", "--no-compile", *args)

  def run_python(self, program="import tensorflow"):
    command = [self.python, "-I", "-W", "ignore", "-c", program]
    return subprocess.run(command, capture_output=True, text=True, check=True)

  def assertIntact(self):
    result = self.run_python()
    self.assertIn("libtensorflow_vectorized.so", result.stdout)
    self.assertEmpty(result.stderr)

  def assertNoticeAndItsCure(self, pattern):
    self.assertEmpty(self.run_python("import json").stderr)
    notice = self.run_python().stderr
    self.assertRegex(notice, pattern)
    self.assertEqual(notice.count("WARNING"), 1)
    for line in notice.splitlines():
      if line.startswith("  pip "):
        self.pip(*line.split()[1:])
    self.assertEmpty(list(self.site.glob("*")))
    self.install(self.ours)
    self.assertIntact()

  @parameterized.parameters("pip", "uv")
  def testSurvivesAPackageThatRequiresTensorflow(self, installer):
    self.installer = installer
    self.install(self.ours)
    self.install("tf-keras")
    self.assertIntact()
    self.pip("check")
    self.pip("uninstall", "--yes", "tf-keras", "tensorflow-cpu")
    self.assertEmpty(list(self.site.glob("*")))

  def testSurvivesAnUpgradeThatFindsNoNewerRelease(self):
    self.install(self.ours)
    self.install("--upgrade", "--upgrade-strategy=eager", "tensorflow")
    self.assertIntact()

  def testNextBuildReplacesBothNames(self):
    self.install(self.ours)
    self.install(self.build(local_version="vec.2"))
    self.assertIntact()
    self.assertEmpty(list(self.site.glob("*vec.1*")))

  def testStockOfTheSameNameReplacesItWhole(self):
    self.install(self.ours)
    self.install("--force-reinstall", "tensorflow-cpu")
    self.assertCountEqual(
        [path.name for path in self.site.iterdir()],
        ["tensorflow", "tensorflow_cpu-2.22.0.dist-info"],
    )

  def testUpgrade(self):
    testing.make_wheel(self.scratch, "tensorflow", "2.23.0")
    self.install(self.ours)
    self.install("--upgrade", "tensorflow")
    self.assertNoticeAndItsCure(
        r"tensorflow_cpu 2.22.0\+vec.1.* overwritten by tensorflow 2.23.0"
    )

  @parameterized.parameters("pip", "uv")
  def testForcedReinstall(self, installer):
    self.installer = installer
    self.install(self.ours)
    self.install("--force-reinstall", "tensorflow")
    self.assertNoticeAndItsCure("overwritten by tensorflow 2.22.0")

  def testCpuPackageOverTheCudaBuild(self):
    self.ours = self.build(base_wheel=str(self.cuda_wheel))
    self.install(self.ours)
    self.install("tensorflow-cpu")
    self.assertNoticeAndItsCure("overwritten by tensorflow_cpu 2.22.0,")

  def testInstalledOverStock(self):
    self.install("tensorflow")
    self.install(self.ours)
    self.assertNoticeAndItsCure("shares its files with tensorflow 2.22.0")

  def testStockUninstalledFromUnderIt(self):
    self.install(self.ours)
    self.install("--force-reinstall", "tensorflow")
    self.pip("uninstall", "--yes", "tensorflow")
    self.assertNoticeAndItsCure("has lost its files")

  def testInstallingInTheCheckoutAgainMendsIt(self):
    environment.install(self.base(), self.ours)
    self.install("--force-reinstall", "tensorflow")
    environment.install(self.base(), self.ours)
    self.assertIntact()

  def testAliasIsNotTakenForTheCudaBuild(self):
    self.install(self.ours)
    cuda = self.base(base_wheel=str(self.cuda_wheel))
    self.assertTrue(environment.has_tensorflow(self.base()))
    self.assertFalse(environment.has_tensorflow(cuda))
    self.install(self.build(base_wheel=str(self.cuda_wheel)))
    self.assertTrue(environment.has_tensorflow(cuda))


if __name__ == "__main__":
  absltest.main()
