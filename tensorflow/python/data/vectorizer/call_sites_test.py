# SPDX-License-Identifier: Apache-2.0
"""Tests that the report names lines of code that Python has finished with.

Each is a plain script, since the depth of the stack matters and a test runner's
is deep.
"""

import os
import subprocess
import sys
import textwrap

import tensorflow as tf

_START = """
import gc
import tensorflow as tf
explain = tf.data.experimental.explain_vectorization
"""
# Takes the memory of any code that has been freed.
_OTHER_CODE = """
_ = gc.collect()
others = [compile("a;" * (n % 40), "other", "exec") for n in range(4000)]
"""
_SHOW = "print([stage.line for stage in explain(ds).stages])\n"


class CallSitesTest(tf.test.TestCase):

  def _python(self, *args, files=None, stdin=None, **variables):
    """Returns what a new interpreter prints, on both streams."""
    directory = self.create_tempdir()
    for name, text in (files or {}).items():
      directory.create_file(name, text)
    done = subprocess.run(
        [sys.executable, *args],
        cwd=directory,
        input=stdin,
        # The debug allocator overwrites what is freed.
        env=dict(
            os.environ, PYTHONSAFEPATH="", PYTHONMALLOC="debug", **variables
        ),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=300,
        check=False,
    )
    self.assertEqual(done.returncode, 0, done.stdout)
    self.assertNotIn("Traceback", done.stdout)
    return done.stdout

  def _script(self, before, after):
    text = _START + textwrap.dedent(before) + _OTHER_CODE + after
    return self._python("main.py", files={"main.py": text})

  def testReportAtExitOfADatasetFromAModule(self):
    files = {
        "inputs.py": (
            "import tensorflow as tf\n"
            "ds = tf.data.Dataset.range(100).shuffle(100).batch(10)\n"
        ),
        "train.py": (
            f"{_START}from inputs import ds{_OTHER_CODE}"
            f"print('sum', sum(int(sum(batch)) for batch in ds))\n{_SHOW}"
        ),
    }
    output = self._python("train.py", files=files, TF_DATA_VECTORIZE_REPORT="1")
    self.assertIn("sum 4950", output)
    self.assertIn("['inputs.py:2: ds = tf.data.Dataset.range(100)", output)
    self.assertIn("tf.data pipeline, run as written, read at train.py:", output)

  def testPrompt(self):
    lines = (
        f"{_START}ds = tf.data.Dataset.range(100)\n"
        "ds = ds.map(tf.square)\n"
        f"ds = ds.batch(10){_OTHER_CODE}{_SHOW}"
        "print([stage.rows for stage in explain(ds, measure=10).stages])\n"
    )
    output = self._python("-i", stdin=lines)
    self.assertRegex(output, r"\[('<stdin[-\d]*>:1[^']*'(, )?){3}\]")
    self.assertIn("[100, 100, 10]", output)

  def testExec(self):
    output = self._script(
        r"""
        exec("\n\nds = tf.data.Dataset.range(9)")
        exec("ds = ds.batch(2)")
        """,
        _SHOW,
    )
    self.assertIn("['<string>:3', '<string>:1']", output)

  def testCellsOfANotebook(self):
    output = self._script(
        """
        import linecache
        cells = ["ds = tf.data.Dataset.range(9)", "ds = ds.take(2)"]
        for name, cell in zip(["<a>", "<b>"], cells):
          linecache.cache[name] = len(cell), None, [cell], name
          exec(compile(cell, name, "exec"))
        """,
        _SHOW,
    )
    self.assertIn(
        "['<a>:1: ds = tf.data.Dataset.range(9)', '<b>:1: ds = ds.take(2)']",
        output,
    )

  def testOpOfAFunctionThatWasTracedNearTheTopOfTheStack(self):
    output = self._script(
        r"""
        unique = tf.compat.v1.wrap_function(
            lambda x: eval("\n\ntf.raw_ops.Unique(x=x).idx"),
            [tf.TensorSpec([3], tf.int64)],
        )
        ds = tf.data.Dataset.range(9).map(lambda n: unique(tf.fill([3], n)))
        """,
        "print([(o.op, o.line) for o in explain(ds).stages[-1].obstacles])\n",
    )
    self.assertIn("('Unique', '<string>:3')", output)


if __name__ == "__main__":
  tf.test.main()
