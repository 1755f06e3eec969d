# SPDX-License-Identifier: Apache-2.0
"""Exports the project to the wheel's Python files and some BUILD fixtures."""

import ast
import graphlib
from pathlib import Path
import posixpath
import re
import shutil
import sys
import tempfile

from absl.testing import absltest
from absl.testing import parameterized

from vec_build import series
from vec_build import system
from vec_build import work_tree
from vec_build.project import Project
from vec_build.upstream import export
from vec_build.upstream import features
from vec_build.upstream import imports
from vec_build.upstream import plan

BASE_API = "tensorflow/core/api_def/base_api"
PROJECT = Project()
STOCK = Path(sys.prefix, "stock")
SOURCES = export.sources_of(PROJECT)
PATCHES = series.read(PROJECT.patches)


def _target(rule, name, attributes=""):
  return f'{rule}(\n    name = "{name}",\n{attributes})\n'


def _fixtures():
  """Returns the BUILD files that the export edits, with few targets."""
  deps = '    deps = [\n        ":first",\n    ] + if_mkl([":last"]),\n'
  targets = {
      "tensorflow/core": {
          _target("cc_library", "ops", deps),
          _target("cc_library", "all_kernels_impl", deps),
      },
      "tensorflow/python": {_target("py_library", "no_contrib", deps)},
      "tensorflow/python/ops": {_target("op_wrapper", "parsing_ops_gen")},
  }
  for patch in PATCHES.values():
    for path in series.touched(patch):
      package, name = posixpath.split(path)
      srcs = f'    srcs = ["{name}"],\n'
      target = _target("py_library", f"{name[:-3]}_lib", srcs)
      targets.setdefault(package, set()).add(target)
  return {f"{p}/BUILD": "\n".join(sorted(t)) for p, t in targets.items()}


class ExportTest(parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.root = Path(tempfile.mkdtemp(), "tensor flow")
    cls.addClassCleanup(shutil.rmtree, cls.root.parent)
    work_tree.create(cls.root, STOCK, PROJECT.version)
    cls.git("config", "user.name", "Tests")
    cls.git("config", "user.email", "tests@invalid")
    version = f'TF_VERSION = "{PROJECT.version}"\n'
    cls.commit({**_fixtures(), "tensorflow/tf_version.bzl": version})
    cls.git("tag", "release")

  @classmethod
  def git(cls, *args):
    return system.git(cls.root, *args)

  @classmethod
  def commit(cls, files):
    for path, text in files.items():
      system.write(cls.root / path, text.encode())
    cls.git("add", "--all")
    cls.git("commit", "--message=Fixtures")

  def tearDown(self):
    self.git("reset", "--hard", "release")
    self.git("clean", "-dfx")
    super().tearDown()

  def changed(self):
    paths = self.git("diff", "--name-only", "release").splitlines()
    return {path: (self.root / path).read_bytes() for path in paths}

  def assertComplete(self, files):
    """Checks that no exported file refers to one of ours that is missing."""
    missing = SOURCES.keys() - files.keys()
    builds = plan.build_files(files)
    deps = {b.label(t): b.deps(t) for b in builds for t in b.targets()}
    graphlib.TopologicalSorter(deps).prepare()
    for label in set().union(*deps.values()) - deps.keys():
      self.assertNotIn("vectorized", label)
    built = {p for b in builds for t in b.targets() for p in b.files(t)}
    self.assertNoCommonElements(built, missing)
    code = {path for path in SOURCES if path.endswith((".py", ".cc", ".h"))}
    self.assertContainsSubset(code - missing, built)
    for path, content in files.items():
      if not path.endswith((".py", ".cc", ".h")):
        continue
      used = re.findall(r'#include "(.*)"', content.decode())
      modules = imports.modules(content, lazy=True)
      used += [imports.path_of(module, SOURCES) for module in modules]
      self.assertNoCommonElements(used, missing, path)
      if path.endswith(".py"):
        ast.parse(content, path)
      # An internal op, whose name starts with _, needs no api_def.
      for op in re.findall(r'REGISTER_OP\("([A-Z]\w+)"\)', content.decode()):
        self.assertIn(f"{BASE_API}/api_def_{op}.pbtxt", files)
    return deps

  def assertRefused(self, pattern, *names):
    def state():
      status = self.git("status", "--short", "--ignored", "--untracked-files")
      return status, self.git("show-ref", "--head"), self.git("diff", "HEAD")

    before = state()
    with self.assertRaisesRegex(system.BuildError, pattern):
      export.run(PROJECT, self.root, names)
    self.assertEqual(state(), before)

  def testWholeSeriesHasWhatTheWheelHas(self):
    configure = PROJECT.root / "configure.py"
    system.run(sys.executable, configure, f"--tensorflow_source={self.root}")
    self.assertEmpty(self.git("status", "--short"))
    log = self.git("log", "--reverse", "--format=%s", "release..").splitlines()
    subjects = [f.message.strip().splitlines()[0] for f in features.FEATURES]
    self.assertEqual(log, subjects)
    files = self.changed()
    patched = series.apply(PATCHES, lambda path: (STOCK / path).read_bytes())
    for path, content in {**SOURCES, **patched}.items():
      path = path.replace(plan.API_DEFS, BASE_API)
      if not path.endswith("/BUILD"):
        self.assertEqual(files[path], content, path)
    deps = self.assertComplete(files)
    for label, dep in (
        ("core:ops", "core/ops/vectorized:ops"),
        ("core:all_kernels_impl", "core/kernels/vectorized:kernels"),
        ("python:no_contrib", "python/data/row_ops:padding"),
        ("python/ops:map_rows_ops_gen", "core/ops/vectorized:map_rows_ops"),
        (
            "python/data/row_ops:filter_rows_op",
            "python/ops:row_dataset_ops_gen",
        ),
    ):
      self.assertIn(f"//tensorflow/{dep}", deps[f"//tensorflow/{label}"])
    self.assertRefused("already has")

  @parameterized.parameters(feature.name for feature in features.FEATURES)
  def testFeatureAlone(self, name):
    log = export.run(PROJECT, self.root, [name])
    steps = plan.steps(features.FEATURES, SOURCES, PATCHES)
    needed = plan.needed_by([name], steps)
    self.assertLen(log.splitlines(), len(needed))
    files = self.changed()
    self.assertComplete(files)
    wanted = set().union(*(step.files for step in needed))
    others = set().union(*(step.files for step in steps)) - wanted
    self.assertNoCommonElements(files, others)

  @parameterized.parameters("untracked.txt", "tensorflow/core/BUILD")
  def testDirtyTree(self, path):
    (self.root / path).write_text("# Mine.\n")
    self.assertRefused(f"(?s)is dirty.*{path}")

  def testOtherVersion(self):
    self.commit({"tensorflow/tf_version.bzl": 'TF_VERSION = "2.2.0"\n'})
    self.assertRefused(f"Expected TensorFlow {PROJECT.version} .* gives 2.2.0")

  def testSubdirectory(self):
    with self.assertRaisesRegex(system.BuildError, "not the top of a git"):
      export.run(PROJECT, self.root / "tensorflow")

  def testPatchThatDoesNotApply(self):
    name, patch = next(iter(PATCHES.items()))
    self.commit({series.touched(patch)[0]: "# Rewritten.\n"})
    self.assertRefused(f"Patch {name} does not apply")

  def testFailureAfterSomeCommitsAreMade(self):
    taken = _target("op_wrapper", "row_dataset_ops_gen")
    path = "tensorflow/python/ops/BUILD"
    self.commit({path: _fixtures()[path] + taken})
    self.assertRefused("already has a target row_dataset_ops_gen")

  def testIgnoredFileIsNotOverwritten(self):
    self.commit({".gitignore": "vectorized.bzl\n"})
    (self.root / "tensorflow/vectorized.bzl").write_text("# Mine.\n")
    self.assertRefused("(?s)overwritten.*vectorized.bzl", "row_datasets")


if __name__ == "__main__":
  absltest.main()
