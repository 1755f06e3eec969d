# SPDX-License-Identifier: Apache-2.0
"""Tests for the labels, cycles and visibility of new deps."""

from absl.testing import absltest
from absl.testing import parameterized

from vec_build import system
from vec_build.project import Project
from vec_build.upstream import linkage
from vec_build.upstream import targets
from vec_build.upstream import tree_test_util as mock
from vec_build.upstream.buildozer import Buildozer
from vec_build.upstream.checkout import Tree

GROUPS = """
package_group(name = "all", packages = ["//a/..."])
package_group(name = "outer", includes = [":all"])
package_group(name = "others", packages = ["//a/...", "-//a/b"])
"""
USER = "//a/b:__pkg__"


def _tree(**builds):
  files = {f"{p.replace('__', '/')}/BUILD": text for p, text in builds.items()}
  files |= mock.WORKSPACE
  return Tree(frozenset(files), lambda path: files[path].encode())


class CheckTest(parameterized.TestCase):

  def check(self, ours, theirs="[]"):
    builds = {
        "low": 'r(name = "low", deps = %s)\ntf_proto_library(name = "p")',
        "high": 'alias(name = "a", actual = ":b")\n'
        'r(name = "b", deps = select({":c": ["//low"]}))\n'
        'r(name = "c", deps = if_google(["//low"]))',
    }
    xla = {"third_party__xla__x": 'r(name = "x")'}
    before = _tree(**builds | {"low": builds["low"] % "[]"}, **xla)
    after = _tree(**builds | {"low": builds["low"] % theirs}, **xla, ours=ours)
    graph = targets.Graph(after)
    labels = ["//low:low", *graph.targets("ours")]
    new = {label: graph.deps(label) for label in labels}
    linkage.check(targets.Graph(before), graph, new)

  def testOnlyTheMissingLabelsAreNamed(self):
    deps = ["//low:p_cc", "@vendored//x", "@absl//a", "//low:no", "//nowhere"]
    with self.assertRaises(system.BuildError) as caught:
      self.check(f'D = {deps}\nr(name = "x", tf_deps = D + ["@vendored//y"])')
    named = [line.split()[3] for line in str(caught.exception).splitlines()]
    self.assertEqual(
        named, ["//low:no,", "//nowhere:nowhere,", "@vendored//y:y,"]
    )

  def testCycleThroughUpstreamsTargets(self):
    ours = 'r(name = "x", deps = ["//high:a", "//high:c"])'
    cycle = "\n  -> ".join("//low:low //ours:x //high:a //high:b //low".split())
    with self.assertRaisesRegex(system.BuildError, cycle):
      self.check(ours, theirs='["//ours:x"]')

  def testCycleOfOurTargets(self):
    with self.assertRaisesRegex(system.BuildError, r"(?s):x.*:y.*:x"):
      self.check('r(name = "x", deps = [":y"])\nr(name = "y", srcs = [":x"])')


class VisibilityTest(parameterized.TestCase):

  def edited(self, build):
    tree = _tree(t=build, g=GROUPS)
    new = {"//a/b:user": frozenset(["//t:t"])}
    edits = list(linkage.visibility_edits(targets.Graph(tree), new))
    return targets.of_files(Buildozer(Project().cache).edit(tree, edits))

  @parameterized.parameters(
      '["//visibility:public"]',
      f'["{USER}"]',
      '["//a:__subpackages__"]',
      '["//g:all"]',
      '["//g:outer"]',
      'internal_visibility(["//c:__pkg__"])',
      "friends_that_only_bazel_knows()",
  )
  def testLeftAlone(self, visibility):
    self.assertEmpty(self.edited(f'r(name = "t", visibility = {visibility})'))
    default = f'package(default_visibility = {visibility})\nr(name = "t")'
    self.assertEmpty(self.edited(default))

  @parameterized.parameters(
      ('r(name = "t")', []),
      ('r(name = "t", visibility = ["//visibility:private"])', []),
      ('r(name = "t", visibility = ["//a:__pkg__"])', ["//a:__pkg__"]),
      ('V = ["//g:others"]\nr(name = "t", visibility = V)', ["//g:others"]),
      ('r(name = "t", visibility = if_google(["//g:all"], [":f"]))', ["//t:f"]),
      ('package(default_visibility = [":f"])\nr(name = "t")', ["//t:f"]),
      ('package(default_visibility = ["//g:all"])\nr_private_(name = "t")', []),
  )
  def testWidened(self, build, kept):
    self.assertCountEqual(self.edited(build)["//t:t"].visibility, [*kept, USER])

  def testPrivateTargetOfXla(self):
    graph = targets.Graph(_tree(third_party__xla__x='r(name = "x")'))
    new = {"//a:user": frozenset(["@vendored//x:x"])}
    with self.assertRaisesRegex(system.BuildError, "x:x, which is not public"):
      list(linkage.visibility_edits(graph, new))


if __name__ == "__main__":
  absltest.main()
