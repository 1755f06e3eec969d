# SPDX-License-Identifier: Apache-2.0
"""Tests for getting zlib-ng's sources, with a directory for pip's index."""

from absl.testing import absltest

from vec_build import build_test_base as testing
from vec_build import zlib_ng
from vec_build.project import Settings


class ZlibNgTest(testing.BuildTestBase):

  def archive(self, given=""):
    return zlib_ng.archive(self.project, Settings(zlib_ng_archive=str(given)))

  def testDownloadsOnceAndRunsNoOtherArchive(self):
    pinned = self.zlib_ng.rename(self.scratch / "pinned")
    index = self.scratch / "index"
    self.set_variable("PIP_FIND_LINKS", index.as_uri())
    offered = testing.make_zlib_ng(index / self.zlib_ng.name, "Another.")
    with self.fails("pip download .* failed"):
      self.archive()
    self.assertFalse((index / "ran").exists())
    self.assertFalse(self.zlib_ng.exists())

    pinned.replace(offered)
    self.assertEqual(self.archive().read_bytes(), offered.read_bytes())
    offered.unlink()
    self.assertEqual(self.archive(), self.zlib_ng)

  def testMissingFile(self):
    with self.fails("zlib-ng archive .*missing is not a file"):
      self.archive(self.scratch / "missing")

  def testAlteredFile(self):
    testing.make_zlib_ng(self.zlib_ng, "Another.")
    for given in ("", self.zlib_ng):
      with self.fails("is not the pinned zlib-ng archive"):
        self.archive(given)


if __name__ == "__main__":
  absltest.main()
