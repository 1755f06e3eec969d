# SPDX-License-Identifier: Apache-2.0
"""Tests for the platform tag, with auditwheel as the oracle."""

import json

from absl.testing import absltest

from vec_build import packages
from vec_build import platform_tag
from vec_build import project

BASE = "manylinux_2_27_x86_64"


class PlatformTagTest(absltest.TestCase):

  def testNoSymbolVersionGetsAnOlderTagThanAuditwheelGives(self):
    python = packages.python_with(project.Project().cache, "auditwheel==6.8.2")
    (file,) = python.parents[1].rglob("manylinux-policy.json")
    allowed = {
        f"{policy['name']}_x86_64": {
            f"{library}_{version}"
            for library, versions in symbols.items()
            for version in versions
            if library in ("GLIBC", "GLIBCXX", "CXXABI", "GCC")
        }
        for policy in json.loads(file.read_bytes())
        if (symbols := policy["symbol_versions"].get("x86_64"))
    }
    self.assertNotEmpty(allowed[BASE])
    for symbol in set.union(*allowed.values()):
      tag = platform_tag.of(f"\0{symbol}\0".encode(), BASE)
      if symbol in allowed[BASE]:
        self.assertEqual(tag, BASE)
      elif tag != "linux_x86_64":
        self.assertIn(symbol, allowed[tag], tag)

  def testNeverOlderThanTheBase(self):
    base = "manylinux_2_28_x86_64"
    self.assertEqual(platform_tag.of(b"\0GLIBC_2.2.5\0", base), base)

  def testNewerThanEveryPolicy(self):
    self.assertEqual(platform_tag.of(b"\0GLIBC_2.99\0", BASE), "linux_x86_64")


if __name__ == "__main__":
  absltest.main()
