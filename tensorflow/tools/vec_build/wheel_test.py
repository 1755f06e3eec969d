# SPDX-License-Identifier: Apache-2.0
"""Tests for the assembly of the wheel."""

import csv
import email
import os
import sys
import time
from unittest import mock
import zipfile

from absl.testing import absltest
from absl.testing import parameterized
from wheel import wheelfile

from vec_build import build_test_base as testing
from vec_build import overlay
from vec_build import repack
from vec_build import system
from vec_build import wheel

INFO = "tensorflow_cpu-2.22.0+vec.1.dist-info"
BUILD_INFO = "tensorflow/python/platform/build_info.py"


class WheelTest(testing.BuildTestBase):

  def build(self, **settings):
    return wheel.build(self.base(**settings), self.scratch / "dist")

  def contents(self, **settings):
    """Returns the wheel's files, which `wheel` has checked against RECORD."""
    with wheelfile.WheelFile(self.build(**settings)) as archive:
      names = archive.namelist()
      self.assertCountEqual(names, set(names))
      return {name: archive.read(name) for name in names}

  def assertBuildFails(self, pattern, **settings):
    with self.fails(pattern):
      self.build(**settings)
    self.assertEmpty(list(self.scratch.glob("dist/*")))

  def testHoldsUpstreamPatchesAndOurFiles(self):
    files = self.contents()
    patched = testing.NUMBERS.replace("n1 = 1\n", "n1 = 'one'\n")
    self.assertEqual(files[testing.MODULE].decode(), patched)
    self.assertEqual(files["tensorflow/python/ours/added.py"], b"ADDED = 1\n")
    self.assertEqual(files["tensorflow/python/ours/__init__.py"], b"")
    self.assertEqual(files[overlay.LIBRARY], b"library\n")
    self.assertEqual(files[overlay.EXTENSION], b"module\n")
    self.assertContainsSubset(testing.UPSTREAM, files)

  def testLeavesOutTestsAndTools(self):
    expected = self.contents()
    for path in ("ours/added_test.py", "our_testing/x.py", "benchmarks/x.py"):
      self.write(f"tensorflow/python/{path}", "")
    self.assertEqual(self.contents(), expected)
    self.assertEmpty([name for name in expected if "vec_build" in name])

  def testRecordListsEveryFile(self):
    files = self.contents()
    rows = csv.reader(files.pop(f"{INFO}/RECORD").decode().splitlines())
    sizes = [(path, str(len(content))) for path, content in files.items()]
    self.assertCountEqual(
        [(path, size) for path, _, size in rows],
        [*sizes, (f"{INFO}/RECORD", "")],
    )

  def testMetadataAndNotices(self):
    files = self.contents()
    metadata = email.message_from_bytes(files[f"{INFO}/METADATA"])
    self.assertEqual(metadata.get_all("Version"), ["2.22.0+vec.1"])
    self.assertEqual(metadata.get_payload(), "Version: of the description.\n")
    licence = files[f"{INFO}/licenses/{metadata['License-File']}"]
    self.assertIn(b"Apache License", licence)
    self.assertIn("LICENSE.zlib-ng", metadata.get_all("License-File"))
    self.assertEqual(
        files[f"{INFO}/licenses/LICENSE.zlib-ng"], b"zlib-ng's licence.\n"
    )
    self.assertIn(testing.MODULE.encode(), files[f"{INFO}/licenses/CHANGES"])
    self.assertEqual(files["tensorflow/THIRD_PARTY_NOTICES.txt"], b"Notices.\n")

  @parameterized.parameters(overlay.LIBRARY, overlay.EXTENSION)
  def testTagFollowsEachLibrary(self, name):
    library = {overlay.LIBRARY: b"", name: b"\0GLIBC_2.32\0"}
    path = wheel.build(self.base(), self.scratch, lambda _: library)
    tag = testing.TAG.replace("2_27", "2_34")
    self.assertEqual(path.name, f"tensorflow_cpu-2.22.0+vec.1-{tag}.whl")
    with zipfile.ZipFile(path) as archive:
      self.assertIn(f"Tag: {tag}\n".encode(), archive.read(f"{INFO}/WHEEL"))

  def testPipAcceptsTheWheelOfANewCompiler(self):
    library = {overlay.LIBRARY: b"\0GLIBCXX_3.4.32\0"}
    path = wheel.build(self.base(), self.scratch, lambda _: library)
    site = self.scratch / "site"
    system.run(sys.executable, "-m", "pip", "install", "--target", site, path)
    self.assertTrue((site / overlay.LIBRARY).exists())

  def testDistKeepsOneWheelForEachVersionAndPython(self):
    dist = self.project.root / "dist"
    ours = f"tensorflow_cpu-2.22.0+vec.1-{testing.TAG}.whl"
    others = [ours.replace("vec.1", "vec.2"), ours.replace("cp3", "cp4")]
    for name in (*others, ours.replace("2_27", "2_31")):
      system.write(dist / name, b"")
    self.project.save_settings(self.base().settings)
    system.run(sys.executable, self.project.root / "ci/dev.py", "wheel")
    self.assertCountEqual(os.listdir(dist), [ours, *others])

  def testSameBytesAtAnotherTimeAndUmask(self):
    first = self.build().read_bytes()
    self.addCleanup(os.umask, os.umask(0o077))
    os.utime(self.project.root / "tensorflow/python/ours/added.py", (1e9, 1e9))
    with mock.patch.object(time, "time", return_value=2e9):
      self.assertEqual(self.build().read_bytes(), first)

  def testBuildInfoTellsBuildsApart(self):
    def build_info():
      names = {}
      exec(self.contents(local_version="Acme-03")[BUILD_INFO], names)
      return names["build_info"]

    first = build_info()
    self.assertEqual(first["vec_version"], "2.22.0+acme.3")
    self.write("tensorflow/python/ours/added.py", "ADDED = 2\n")
    self.assertNotEqual(build_info()["vec_digest"], first["vec_digest"])

  @parameterized.parameters(
      ({}, ["False"]), ({"vectorize_by_default": "1"}, ["called", "True"])
  )
  def testImportTellsTheLibraryTheDefault(self, settings, expected):
    site = self.scratch / "site"
    with zipfile.ZipFile(self.build(**settings)) as archive:
      archive.extractall(site)
    library = site / overlay.LIBRARY
    source = """
        #include <unistd.h>
        void TF_VectorizeByDefault() { write(1, "called\\n", 7); }"""
    system.run(*"gcc -shared -fPIC -xc - -o".split(), library, stdin=source)
    program = (
        "from tensorflow.python.platform.build_info import build_info;"
        " print(build_info['vec_by_default'])"
    )
    output = system.run(
        sys.executable, "-Suc", program, env={"PYTHONPATH": str(site)}
    )
    self.assertEqual(output.splitlines(), [str(library), *expected])

  def testExportsReachEachVersionOfTheApi(self):
    source = '@tf_export("io.new", v1=["old"])\ndef own(): pass\n'
    self.write("tensorflow/python/ours/added.py", source)
    files = self.contents()

    def modules_with(name):
      line = f"from tensorflow.python.ours.added import own as {name}\n"
      return [
          path.removeprefix("tensorflow/_api/v2/").removesuffix("/__init__.py")
          for path, content in files.items()
          if line.encode() in content
      ]

    self.assertCountEqual(modules_with("new"), ["io", "compat/v2/io"])
    self.assertCountEqual(
        modules_with("old"),
        ["compat/v1", "compat/v1/compat/v1", "compat/v2/compat/v1"],
    )

  @parameterized.parameters(
      (testing.MODULE, "", "numbers.py would replace upstream's file"),
      ("tensorflow/python/x.py", '@tf_export("no.x")\ndef x(): 0', "tf.no.x"),
      ("third_party/tensorflow/patches/stray.patch", "", "stray.patch"),
      ("compile_error", "", "bazel.* failed"),
  )
  def testBadFile(self, path, text, message):
    self.write(path, text)
    self.assertBuildFails(message)

  def testPatchWhoseOutermostContextDiffers(self):
    before = testing.NUMBERS.replace("n17 = 17", "n17 = 0")
    self.add_patch("twenty", "n20 = 20", "n20 = 0", before)
    self.assertBuildFails("Patch twenty.patch does not apply")

  def testOtherVersion(self):
    other = testing.make_wheel(self.scratch, version="2.21.0")
    self.assertBuildFails("Expected .*2.22.*got .*2.21", base_wheel=str(other))

  def testAlteredBaseWheel(self):
    self.build()
    (self.scratch / "dist").rename(self.scratch / "earlier")
    testing.make_wheel(self.scratch, files={**testing.UPSTREAM, "extra": ""})
    self.assertBuildFails("is not the pinned base wheel")

  def testInterruptedWrite(self):
    def write_part(target, *_):
      target.write_bytes(b"PK")
      raise KeyboardInterrupt

    with mock.patch.object(repack, "write", write_part):
      self.assertRaises(KeyboardInterrupt, self.build)
    self.assertEmpty(os.listdir(self.scratch / "dist"))


if __name__ == "__main__":
  absltest.main()
