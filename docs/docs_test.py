# SPDX-License-Identifier: Apache-2.0
"""Runs the examples in the manual, and follows its links."""

import doctest
import os
import pathlib
import re

from absl.testing import parameterized
import tensorflow as tf

ROOT = pathlib.Path(__file__).resolve().parents[1]
PAGES = [
    (path.stem, path)
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
]


def _anchors(page):
  headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
  return [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


class DocsTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.named_parameters(PAGES)
  def testExamplesGiveWhatTheySay(self, page):
    text = page.read_text("utf-8")
    for block in re.findall(r"(?ms)^ *```py\w*\n(.*?)^ *```", text):
      self.assertIn(">>> ", block, "An example must be a doctest, to be run.")
    # A fence ends the expected output, as a blank line does.
    text = re.sub(r"(?m)^ *```.*", "", text)
    # AutoGraph converts a function only if its module exists.
    names = {"tf": tf, "__name__": __name__}
    parser = doctest.DocTestParser()
    test = parser.get_doctest(text, names, page.name, str(page), 0)
    self.addCleanup(os.chdir, os.getcwd())
    os.chdir(self.create_tempdir())
    report = []
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    runner = doctest.DocTestRunner(verbose=False, optionflags=flags)
    if runner.run(test, out=report.append).failed:
      self.fail("".join(report))

  @parameterized.named_parameters(PAGES)
  def testLinksLeadSomewhere(self, page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose):
      target = page.parent / path if path else page
      self.assertTrue(target.exists(), f"{page.name} links to {path}.")
      if anchor:
        self.assertIn(anchor, _anchors(target))


if __name__ == "__main__":
  tf.test.main()
