# SPDX-License-Identifier: Apache-2.0
"""Tests for the signatures that go into the API goldens."""

import re

from absl.testing import absltest

from vec_build import system
from vec_build.project import Project
from vec_build.upstream import plan
from vec_build.upstream import signatures


class SignaturesTest(absltest.TestCase):

  def testOpsMatchTheWrappersThatUpstreamGenerates(self):
    project = Project()
    derived, generated = {}, {}
    for path in (project.root / plan.OPS).glob("*_ops.cc"):
      derived |= signatures.of_ops(path.read_bytes())
      wrappers = project.native / f"tensorflow/python/ops/gen_{path.stem}.py"
      functions = signatures.of_python(wrappers.read_bytes())
      exports = r'"raw_ops\.(\w+)"\)\(_ops.to_raw_op\((\w+)'
      for op, name in re.findall(exports, wrappers.read_text()):
        generated[op] = functions[name].argspec(op)
    self.assertNotEmpty(generated)
    argspecs = {op: signature.argspec(op) for op, signature in derived.items()}
    self.assertEqual(argspecs, generated)

  def testEveryKindOfParameter(self):
    source = b"class C:\n  def f(self, a='x', *b, c: int = -1, **d): pass"
    self.assertEqual(
        signatures.of_python(source)["C.f"].argspec("f"),
        "args=['self', 'a', 'c'], varargs=b, keywords=d,"
        " defaults=['x', '-1'], ",
    )

  def testDefaultThatIsNoLiteral(self):
    signature = signatures.of_python(b"def f(a=dtypes.int32): pass")["f"]
    with self.assertRaisesRegex(system.BuildError, "of f .* got dtypes.int32"):
      signature.argspec("f")


if __name__ == "__main__":
  absltest.main()
