# SPDX-License-Identifier: Apache-2.0
"""Tests for configure.py, and for building with pip and no package index."""

import os
import shlex
import shutil
import sys

from absl.testing import absltest
from absl.testing import parameterized

from vec_build import build_test_base as testing
from vec_build import system
from vec_build.project import Settings


class FrontEndTestBase(testing.BuildTestBase):

  def python(self, *args):
    return system.run(sys.executable, *args, cwd=self.scratch)

  def configure(self, *options):
    self.python(self.project.root / "configure.py", *options)
    return self.project.load_settings()


class ConfigureTest(FrontEndTestBase):

  def testKeepsWhatIsNotGivenUntilReset(self):
    self.configure(f"--base_wheel={self.cuda_wheel.name}")
    self.assertEqual(
        self.configure("--local_version=acme.3"),
        Settings("tensorflow", str(self.cuda_wheel), "acme.3"),
    )
    self.assertEqual(
        self.configure("--reset", f"--base_wheel={self.wheel}"),
        Settings(base_wheel=str(self.wheel)),
    )

  def testVectorizeByDefault(self):
    self.assertFalse(
        self.configure(f"--base_wheel={self.wheel}").vectorize_by_default
    )
    for option, expected in (
        ("--vectorize_by_default", True),
        ("--local_version=kept", True),
        ("--vectorize_by_default=false", False),
        ("--vectorize_by_default=1", True),
        ("--vectorize_by_default=0", False),
        ("--vectorize_by_default=True", True),
    ):
      self.assertIs(self.configure(option).vectorize_by_default, expected)

  def testZlibNgArchive(self):
    moved = self.zlib_ng.rename(self.scratch / "any name")
    settings = self.configure(
        f"--base_wheel={self.wheel}", f"--zlib_ng_archive={moved.name}"
    )
    self.assertEqual(settings.zlib_ng_archive, str(moved))
    options = (self.project.root / ".tf_configure.bazelrc").read_text()
    self.assertIn(
        f"--repo_env=TF_ZLIB_NG_ARCHIVE={moved}", shlex.split(options)
    )

  def testAnotherBaseForgetsTheWheel(self):
    settings = self.base().settings.updated({"base": "tensorflow"})
    self.assertEqual(settings, Settings(base="tensorflow"))

  @parameterized.parameters(
      ("--base=torch", "base must be tensorflow-cpu or tensorflow"),
      ("--base_wheel=missing.whl", "missing.whl is not a file"),
      ("--local_version=a/b", "local_version must be .* got 'a/b'"),
      ("--local_version=", "local_version must be"),
      ("--vectorize_by_default=on", "must be true, false, 1 or 0, got 'on'"),
      ("--vectorize_by_default=", "must be true, false, 1 or 0, got ''"),
      ("--feature=vectorize", "--feature needs --tensorflow_source"),
  )
  def testBadOptionSavesNothing(self, option, message):
    with self.fails(f"error: .*{message}"):
      self.configure(option)
    self.assertEqual(self.project.load_settings(), Settings())


class BackendTest(FrontEndTestBase):

  def pip(self, command, source, *options, **settings):
    settings = {"base_wheel": self.wheel, **settings}
    flags = [f"--config-settings={k}={v}" for k, v in settings.items()]
    self.python("-m", "pip", *command, *flags, *options, source)

  def pip_wheel(self, source, directory, **settings):
    self.pip(["wheel"], source, f"--wheel-dir={directory}", **settings)
    (wheel,) = (self.scratch / directory).iterdir()
    return wheel

  def testDirectoryRepositoryAndSdistGiveOneWheel(self):
    root = self.project.root
    settings = {"local_version": "acme.3", "vectorize_by_default": "true"}
    options = [f"--{name}={value}" for name, value in settings.items()]
    copy = shutil.copy(self.zlib_ng, self.scratch)
    files = f"--base_wheel={self.wheel}", f"--zlib_ng_archive={copy}"
    self.configure(*files, *options)
    wheel = self.pip_wheel(root, "from_directory")
    name = "tensorflow_cpu-2.22.0+acme.3"
    self.assertEqual(wheel.name, f"{name}-{testing.TAG}.whl")

    for command in ("init", "add .", "commit --message=All"):
      system.git(root, *command.split())
    url = f"git+{root.as_uri()}"
    from_git = self.pip_wheel(url, "from_git", **settings)
    self.assertEqual(from_git.read_bytes(), wheel.read_bytes())

    sdist = system.run(
        sys.executable,
        "-c",
        "from vec_build import backend; print(backend.build_sdist('sdist'))",
        cwd=self.scratch,
        env={"PYTHONPATH": str(root / "tensorflow/tools")},
    )
    self.assertEqual(sdist, f"{name}.tar.gz\n")
    # The sdist must not name this machine's files.
    os.remove(copy)
    from_sdist = self.pip_wheel(f"sdist/{name}.tar.gz", "from_sdist")
    self.assertEqual(from_sdist.read_bytes(), wheel.read_bytes())

  def testInstallsUnderTheBasesNameAndUninstallsWhole(self):
    venv = self.scratch / "venv"
    self.python("-m", "venv", "--without-pip", venv)
    (site,) = venv.glob("lib/*/site-packages")
    python = venv / "bin/python"
    command = [f"--python={python}", "install"]
    self.pip(
        command,
        self.project.root,
        base_wheel=self.cuda_wheel,
        zlib_ng_archive=self.zlib_ng.rename(self.scratch / "zlib-ng.tgz"),
    )
    program = (
        "import importlib.metadata, tensorflow;"
        " print(importlib.metadata.version('tensorflow'))"
    )
    self.assertEqual(
        system.run(python, "-I", "-c", program).splitlines(),
        [f"{site}/tensorflow/libtensorflow_vectorized.so", "2.22.0+vec.1"],
    )
    self.python("-m", "pip", command[0], "uninstall", "--yes", "tensorflow")
    self.assertEmpty(list(site.glob("*")))

  def testMisspelledSetting(self):
    with self.fails("Unknown setting 'bse': expected one of base, "):
      self.pip_wheel(self.project.root, "dist", bse="tensorflow")


if __name__ == "__main__":
  absltest.main()
