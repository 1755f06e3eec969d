# SPDX-License-Identifier: Apache-2.0
"""Tests for matching a plan that stock has rewritten to the written one."""

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorizer import matching
from tensorflow.python.data.vectorizer import plan_records


def _lines(text):
  """Parses words like ">Map=name=function", with a ">" for each depth."""
  lines = []
  for word in text.split():
    op, name, function = (word.lstrip(">") + "==").split("=")[:3]
    lines.append(
        plan_records.Line(
            f"{op}Dataset", name, function, "", word.count(">"), 0, 0,
            in_blocks=True, batched=False, effects=False,
        )
    )  # fmt: skip
  return lines


class MatchingTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.named_parameters(
      ("Removed", "Range=r Take=a Take=b Take=c", "Range=r Take=b",
       {0: [0], 1: [2]}),
      ("Added", "Range=r Prefetch", "Range=r Prefetch Prefetch=inject/p",
       {0: [0], 1: [1]}),
      ("AddedWithNoName", "Range=r Shard Map=m=f",
       "Range=r Shard ParallelMap=m=f Shard", {0: [0], 1: [1], 2: [2]}),
      ("FusedMaps", "Range Map==f Map==g Map==h",
       "Range Map==map_fusion_funcs/f/g Map==h", {0: [0], 1: [1, 2], 2: [3]}),
      ("FusedFilters", "Range Filter=a=f Filter=b=g Filter=c=h",
       "Range Filter=fused(fused(a,b),c)=new", {0: [0], 1: [1, 2, 3]}),
      ("FusedWithBatch", "Range=r Map=m=f Batch=b",
       "Range=r MapAndBatch=fused(m,b)=f Batch=fused(m,b)",
       {0: [0], 1: [1], 2: [2]}),
      ("SameNames", "Range Map=x=f Map=x=g", "Range Map=x=f", {0: [0], 1: [1]}),
      ("ReadTwice", "Range=r Map=m=f Range=r Map=m=f Zip=z",
       "Range=r Map=m=f Range=r Map=m=f Zip=z", {i: [i] for i in range(5)}),
      ("Inner", "Range FlatMap==f >Range >Map==g Map==h",
       "Range FlatMap==f >Range >Map==g >Prefetch Map==h",
       {0: [0], 1: [1], 2: [2], 3: [3], 5: [4]}),
  )  # fmt: skip
  def testMatch(self, written, ran, expected):
    self.assertEqual(matching.match(_lines(ran), _lines(written)), expected)


if __name__ == "__main__":
  tf.test.main()
