# SPDX-License-Identifier: Apache-2.0
"""Tests the TensorFlow that is installed in .venv as a package."""

import ctypes
from importlib import metadata
from pathlib import Path
import re
import sys
import sysconfig

import tensorflow as tf

from vec_build import overlay
from vec_build import platform_tag
from vec_build import system
from vec_build import work_tree
from vec_build.base_wheel import BaseWheel
from vec_build.project import Project
from vec_build.upstream import imports

SITE = Path(sysconfig.get_path("platlib"))
BASE = BaseWheel.select(Project(), Project().load_settings())

# Does what a wheel with that setting does on import, and says if rows are
# vectorized: eagerly and in a graph, for each value of the switch.
_BY_DEFAULT = """
import ctypes, os, sys
import tensorflow as tf
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorizer import switch

switch._BY_DEFAULT = True
ctypes.CDLL(sys.argv[1]).TF_VectorizeByDefault()
os.environ.pop(switch.VARIABLE, None)
for value in None, "", "0":
  if value is not None:
    os.environ[switch.VARIABLE] = value
  read = lambda: next(iter(tf.data.Dataset.range(9).map(tf.square)))
  for call in read, tf.function(read, autograph=False):
    with row_counts.counting() as counts:
      call()
    print(counts.rows > 0)
"""


def _compiled_code():
  paths = overlay.LIBRARY, overlay.EXTENSION
  return b"".join((SITE / path).read_bytes() for path in paths)


class InstalledTest(tf.test.TestCase):

  def testPipCheck(self):
    output = system.run(sys.executable, "-m", "pip", "check")
    self.assertIn("No broken requirements", output)

  def testVersions(self):
    self.assertEqual(tf.__version__, BASE.project.version)
    info = tf.sysconfig.get_build_info()
    self.assertEqual(info["vec_version"], BASE.our_version)
    self.assertIs(info["vec_by_default"], BASE.settings.vectorize_by_default)

  def testVectorizingByDefault(self):
    library = SITE / overlay.LIBRARY
    output = system.run(sys.executable, "-c", _BY_DEFAULT, library)
    self.assertEqual(output.split(), ["True"] * 4 + ["False"] * 2)

  def testTagIsTrueOfTheLibrary(self):
    fields = metadata.distribution(BASE.distribution).read_text("WHEEL")
    library = _compiled_code()
    self.assertIn(b"\0GLIBC_2.", library)
    self.assertIn(f"-{platform_tag.of(library, BASE.platform_tag)}\n", fields)

  def testGcc12OfDebian12KeepsTheTagOfTheBase(self):
    library = _compiled_code()
    compilers = set(re.findall(rb"(?:GCC: \(|clang version )[^\0]*", library))
    self.assertNotEmpty(compilers)
    if not all(b"(Debian 12.2.0-14" in name for name in compilers):
      self.skipTest(f"The library was built by {compilers}.")
    self.assertEqual(
        platform_tag.of(library, BASE.platform_tag),
        BASE.platform_tag,
        "The library needs a newer symbol: define it in old_runtime.cc.",
    )

  def testZlibNgIsLinkedButNotExported(self):
    self.assertIn(b"incorrect data check", _compiled_code())
    library = ctypes.CDLL(str(SITE / overlay.LIBRARY))
    for name in ("zng_inflate", "zng_crc32", "functable"):
      self.assertFalse(hasattr(library, name), name)

  def testShippedFilesImportNoTestHelper(self):
    """The helpers are in .venv, where they would hide such a fault."""
    ours = set(work_tree.python_files(BASE.project.root))
    helpers = {path for path in ours if not overlay.is_shipped(path)}
    for path in ours - helpers:
      if not path.startswith("tensorflow/tools/"):
        source = (BASE.project.root / path).read_bytes()
        for module in imports.modules(source, lazy=True):
          self.assertNotIn(imports.path_of(module, ours), helpers, path)


if __name__ == "__main__":
  tf.test.main()
