# SPDX-License-Identifier: Apache-2.0
"""Tests for the platform tag, with auditwheel as the oracle."""

import json
import platform
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from vec_build import packages
from vec_build import platform_tag
from vec_build import project

BASE = "manylinux_2_27_x86_64"


def tag_of(symbol, base=BASE, glibc="2.99"):
  with mock.patch.object(platform, "libc_ver", return_value=("glibc", glibc)):
    return platform_tag.of(f"\0{symbol}\0".encode(), base)


class PlatformTagTest(parameterized.TestCase):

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
      tag = tag_of(symbol)
      if symbol in allowed[BASE]:
        self.assertEqual(tag, BASE)
      elif tag != "linux_x86_64":
        self.assertIn(symbol, allowed[tag], tag)

  def testNeverOlderThanTheBase(self):
    base = "manylinux_2_28_x86_64"
    self.assertEqual(tag_of("GLIBC_2.2.5", base), base)

  def testNewerThanEveryPolicy(self):
    self.assertEqual(tag_of("GLIBC_2.99"), "linux_x86_64")

  @parameterized.parameters(
      ("GLIBCXX_3.4.32", "2.35", "linux_x86_64"),  # GCC 13, Ubuntu 22.04.
      ("GLIBCXX_3.4.32", "2.39", "manylinux_2_39_x86_64"),
      ("GLIBCXX_3.4.29", "2.31", "linux_x86_64"),
      ("GLIBC_2.38", "2.38", "linux_x86_64"),
      ("GLIBC_2.27", "2.27", BASE),
  )
  def testNeverNewerThanTheMachine(self, symbol, glibc, expected):
    self.assertEqual(tag_of(symbol, glibc=glibc), expected)


if __name__ == "__main__":
  absltest.main()
