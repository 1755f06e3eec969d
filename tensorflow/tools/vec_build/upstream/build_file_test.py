# SPDX-License-Identifier: Apache-2.0
"""Tests for editing BUILD files by target."""

from absl.testing import absltest
from absl.testing import parameterized

from vec_build import system
from vec_build.upstream.build_file import BuildFile


def _target(attributes, name="a"):
  return f'rule(\n    name = "{name}",\n{attributes})\n'


def _deps(*lines, then=""):
  items = "".join(f"        {line}\n" for line in lines)
  return f"    deps = [\n{items}    ]{then},\n"


class BuildFileTest(parameterized.TestCase):

  @parameterized.named_parameters(
      ("Absent", "", '    deps = ["//m"],\n'),
      ("Empty", "    deps = [],\n", '    deps = ["//m"],\n'),
      ("OneLine", '    deps = ["//z"],\n', _deps('"//m",', '"//z",')),
      ("Present", '    deps = ["//m"],\n', '    deps = ["//m"],\n'),
      ("NoList", "    deps = f(),\n", '    deps = ["//m"] + f(),\n'),
      ("First", _deps('"@x",'), _deps('"//m",', '"@x",')),
      (
          "CommentsStayWithTheirLabels",
          _deps('":z",  # Café.', "# Why z.", '"//z",'),
          _deps('":z",  # Café.', '"//m",', "# Why z.", '"//z",'),
      ),
      (
          "OutsideAConditional",
          _deps('"//b",', then=' + if_x(["//c"])'),
          _deps('"//b",', '"//m",', then=' + if_x(["//c"])'),
      ),
  )
  def testAddDep(self, before, after):
    other = "# name = 'a'\n" + _target(before, "aa") + "\n"
    build = BuildFile("p", (other + _target(before)).encode())
    build.add_deps("a", ["//m:m"])
    self.assertEqual(build.text.decode(), other + _target(after))

  def testRemove(self):
    first = _target(_deps('":b",', '":c",'))
    text = f"{first}\n# About b.\n{_target('', 'b')}\n{_target('', 'c')}"
    build = BuildFile("p", text.encode())
    build.remove("b")
    build.remove_deps("a", ["//p:b"])
    expected = _target('    deps = [":c"],\n') + "\n" + _target("", "c")
    self.assertEqual(build.text.decode(), expected)

  def testLoadsStayInOrder(self):
    build = BuildFile("p", b'# Top.\nload("//a", "a")\nload("//z", "z")\n')
    build.add_load("//m", ["n", "m"])
    self.assertEqual(build.text.splitlines()[2], b'load("//m", "m", "n")')

  def testErrorsNameTheFile(self):
    build = BuildFile("p", _target("").encode())
    with self.assertRaisesRegex(system.BuildError, "target b in p/BUILD"):
      build.add_deps("b", ["//m:m"])
    with self.assertRaisesRegex(system.BuildError, "p/BUILD already has .* a"):
      build.add("rule", "a", {})
    with self.assertRaisesRegex(system.BuildError, "p/BUILD does not parse"):
      BuildFile("p", b"rule(")


if __name__ == "__main__":
  absltest.main()
