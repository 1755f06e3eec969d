# SPDX-License-Identifier: Apache-2.0
"""Exports the project to the wheel's Python files in a mock of upstream."""

import ast
import graphlib
from pathlib import Path
import re
import shutil
import sys
import tempfile
import unittest.mock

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
from vec_build.upstream import targets
from vec_build.upstream import tree_test_util as mock
from vec_build.upstream import weave

BASE_API = "tensorflow/core/api_def/base_api"
PROJECT = Project()
STOCK = Path(sys.prefix, "stock")
SOURCES = export.sources_of(PROJECT)
PATCHES = export.patches_of(PROJECT)
FIXTURES = mock.files(STOCK, SOURCES, PATCHES)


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
    cls.commit({**FIXTURES, "tensorflow/tf_version.bzl": version})
    cls.git("tag", "release")
    cls.weave = weave.Weave(PATCHES, lambda p: (cls.root / p).read_bytes())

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

  def export(self, *names):
    """Exports features without applying the whole series once more."""
    with unittest.mock.patch.object(export, "Weave", return_value=self.weave):
      return export.run(PROJECT, self.root, names)

  def changed(self):
    paths = self.git("diff", "--name-only", "release").splitlines()
    return {path: (self.root / path).read_bytes() for path in paths}

  def assertComplete(self, files):
    """Checks that no exported file refers to one of ours that is missing."""
    missing = SOURCES.keys() - files.keys()
    builds = targets.of_files(files)
    deps = {label: target.deps for label, target in builds.items()}
    graphlib.TopologicalSorter(deps).prepare()
    for label in set().union(*deps.values()) - deps.keys():
      self.assertNotIn("vectorized", label)
    built = set().union(*(target.files for target in builds.values()))
    self.assertNoCommonElements(built, missing)
    code = {path for path in SOURCES if path.endswith((".py", ".cc", ".h"))}
    self.assertContainsSubset(code - missing, built)
    for path, content in files.items():
      if path in FIXTURES or not path.endswith((".py", ".cc", ".h")):
        continue
      used = re.findall(r'#include "(.*)"', content.decode())
      modules = imports.modules(content, lazy=True)
      used += [imports.path_of(module, SOURCES) for module in modules]
      self.assertNoCommonElements(used, missing, path)
      if path.endswith(".py") and path not in SOURCES:
        ast.parse(content, path)
      # An internal op, whose name starts with _, needs no api_def.
      for op in re.findall(r'REGISTER_OP\("([A-Z]\w+)"\)', content.decode()):
        self.assertIn(f"{BASE_API}/api_def_{op}.pbtxt", files)
        for version in ("v1", "v2"):
          golden = files[f"{mock.GOLDEN}/{version}/tensorflow.raw_ops.pbtxt"]
          self.assertIn(f'name: "{op}"', golden.decode())
    return builds

  def assertRefused(self, pattern, *names):
    def state():
      status = self.git("status", "--short", "--ignored", "--untracked-files")
      return status, self.git("show-ref", "--head"), self.git("diff", "HEAD")

    before = state()
    with self.assertRaisesRegex(system.BuildError, pattern):
      if names:
        self.export(*names)
      else:
        export.run(PROJECT, self.root)
    self.assertEqual(state(), before)

  def testWholeSeriesHasWhatTheWheelHas(self):
    patched = series.apply(PATCHES, lambda p: (self.root / p).read_bytes())
    self.export()
    self.assertEmpty(self.git("status", "--short"))
    log = self.git("log", "--reverse", "--format=%s", "release..").splitlines()
    subjects = [f.message.strip().splitlines()[0] for f in features.FEATURES]
    self.assertEqual(log, subjects)
    files = self.changed()
    for path, content in {**SOURCES, **patched}.items():
      path = path.replace(plan.API_DEFS, BASE_API)
      if not path.endswith("/BUILD"):
        self.assertEqual(files[path], content, path)
    builds = self.assertComplete(files)
    extension = "python/data/iteration:_pywrap_eager_next"
    for label, dep in (
        ("core:ops", "core/ops/vectorized:ops"),
        ("core:all_kernels_impl", "core/kernels/vectorized:kernels"),
        ("python:no_contrib", "python/ops/batched_io:parse_tensor_op"),
        ("python:_pywrap_tensorflow", extension),
        ("python/data/iteration:eager_next", extension),
        ("python/ops:map_rows_ops_gen", "core/ops/vectorized:map_rows_ops"),
        ("python/data/ops:dataset_ops", "python/data/row_ops:dataset_ops_srcs"),
        ("python/data/ops:dataset_ops", "python/ops:row_dataset_ops_gen"),
    ):
      self.assertIn(f"//tensorflow/{dep}", builds[f"//tensorflow/{label}"].deps)
    converters = "tensorflow/python/ops/parallel_for/converters"
    self.assertIn(
        f"{converters}/string_converters.py",
        builds[f"//{converters}:pfor_srcs"].files,
    )
    xla_op = "//tensorflow/core/kernels/vectorized/map_rows:map_rows_xla_op"
    self.assertIn("@vendored//xla/hlo/builder:xla_builder", builds[xla_op].deps)
    inflate = files["tensorflow/core/kernels/vectorized/inflate/BUILD"]
    self.assertIn(b'deps = ["@zlib"]', inflate)
    self.assertIn(
        "//tensorflow/python/ops/batched_io:__pkg__",
        builds["//tensorflow/python/ops:parsing_ops_gen"].visibility,
    )
    noted = self.git("log", "--format=%s", "release..", "--", "RELEASE.md")
    self.assertCountEqual(noted.splitlines(), subjects)
    self.assertRefused("already has")

  # The last one needs nearly all the others, so the whole series stands for it.
  @parameterized.parameters(f.name for f in features.FEATURES[:-1])
  def testFeatureAlone(self, name):
    log = self.export(name)
    steps = plan.steps(features.FEATURES, SOURCES, PATCHES)
    needed = plan.needed_by([name], steps)
    self.assertLen(log.splitlines(), len(needed))
    files = self.changed()
    self.assertComplete(files)
    wanted = set().union(*(step.files for step in needed))
    others = set().union(*(step.files for step in steps)) - wanted
    self.assertNoCommonElements(files, others)

  def testGoldensAndNotesInASparseCheckoutWithCrlf(self):
    self.commit({"RELEASE.md": FIXTURES["RELEASE.md"].replace("\n", "\r\n")})
    self.git("sparse-checkout", "set", "tensorflow/python")
    try:
      system.run(
          sys.executable,
          PROJECT.root / "configure.py",
          f"--tensorflow_source={self.root}",
          "--feature=batched_tensors",
          "--feature=row_datasets",
      )
    finally:
      self.git("sparse-checkout", "disable")
    files = {path: text.decode() for path, text in self.changed().items()}
    self.assertRegex(
        files["RELEASE.md"],
        r"\* Theirs.\r\n\r\n\* `tf.io`\r\n(.*\r\n)+\r\n### Fixes\r\n",
    )
    self.assertIn(
        'OpIndexInfo, 6> a = {{\n      {"Abs"},\n      {"ParseRaggedTensorV1',
        files[mock.GRADIENT_TABLES],
    )
    golden = f"{mock.GOLDEN}/v1/tensorflow"
    self.assertEqual(
        re.findall(r'name: "(\w+)"', files[f"{golden}.pbtxt"]),
        ["abs", "parse_tensor", "serialize_tensor", "transpose"],
    )
    self.assertIn(
        r"args=[\'tensor\', \'name\', \'batch_dims\'], varargs=None,"
        r" keywords=None, defaults=[\'None\', \'0\'], ",
        files[f"{golden}.io.pbtxt"],
    )
    self.assertNotIn(f"{mock.GOLDEN}/v2/tensorflow.pbtxt", files)
    self.assertIn("with_mask", files[f"{golden}.-inherits.pbtxt"])
    self.assertNotIn(f"{golden}.-overrides.pbtxt", files)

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
    taken = 'py_library(name = "row_dataset_ops_gen")\n'
    path = "tensorflow/python/ops/BUILD"
    self.commit({path: FIXTURES[path] + taken})
    pattern = "row_dataset_ops_gen.* already exists"
    self.assertRefused(pattern, "batched_tensors", "row_datasets")

  def testIgnoredFileIsNotOverwritten(self):
    self.commit({".gitignore": "vectorized.bzl\n"})
    (self.root / "tensorflow/vectorized.bzl").write_text("# Mine.\n")
    self.assertRefused("(?s)overwritten.*vectorized.bzl", "row_datasets")


if __name__ == "__main__":
  absltest.main()
