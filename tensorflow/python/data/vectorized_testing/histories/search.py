# SPDX-License-Identifier: Apache-2.0
"""Compares seeded random histories of random pipelines with stock's."""

import argparse
import collections
from collections.abc import Iterable, Iterator
import os
import pathlib
import sys
from typing import NamedTuple

from tensorflow.python.data.vectorized_testing.histories import (
  judge as judge_lib,
)
from tensorflow.python.data.vectorized_testing.histories import script
from tensorflow.python.data.vectorized_testing.histories import shrinker
from tensorflow.python.data.vectorized_testing.histories.drawing import cases


class Finding(NamedTuple):
  seed: int
  program: cases.Program
  ruling: judge_lib.Ruling

  def script(self) -> str:
    return script.write(f"Seed {self.seed}", self.program, self.ruling)


def search(judge: judge_lib.Judge, seeds: Iterable[int]) -> Iterator[Finding]:
  """Judges histories, but no more of a pipeline once one was not the same."""
  spoiled = None
  for seed in seeds:
    program = cases.draw(seed).program()
    if program.pipeline != spoiled:
      ruling = judge.rule(program)
      if not ruling.verdict.is_same:
        spoiled = program.pipeline
      yield Finding(seed, program, ruling)


def shrunk(judge: judge_lib.Judge, failure: Finding) -> Finding:
  """Returns a smaller history that fails in the same way, if there is one."""
  verdict = failure.ruling.verdict
  program = shrinker.shrink(
      cases.draw(failure.seed),
      lambda program: judge.rule(program, confirmations=2).verdict is verdict,
  ).program()
  ruling = judge.rule(program)
  if ruling.verdict is not verdict:
    return failure
  return Finding(failure.seed, program, ruling)


def _arguments() -> argparse.Namespace:
  parser = argparse.ArgumentParser(description=__doc__)
  add = parser.add_argument
  add("--first", type=int, default=0, help="the first seed")
  add("--count", type=int, default=1000, help="how many seeds")
  add("--step", type=int, default=1, help="more gives more pipelines, slower")
  add("--python", default=sys.executable, help="has the TensorFlow to test")
  add("--no-shrink", action="store_true", help="print failures as drawn")
  add(
      "--patience",
      type=float,
      default=judge_lib.PATIENCE_SECONDS,
      help="after how many seconds a history hangs",
  )
  add(
      "--scripts",
      type=pathlib.Path,
      help="a directory for the script of each history that is not the same",
  )
  return parser.parse_args()


def _report(finding: Finding, directory: pathlib.Path | None) -> None:
  verdict = finding.ruling.verdict
  if verdict.is_failure and not directory:
    print(finding.script(), flush=True)
    return
  print(f"Seed {finding.seed}: {verdict.value}", flush=True)
  if directory:
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"seed_{finding.seed}.py").write_text(finding.script())


def main() -> None:
  arguments = _arguments()
  first, count, step = arguments.first, arguments.count, arguments.step
  verdicts: collections.Counter[judge_lib.Verdict] = collections.Counter()
  with judge_lib.started(arguments.python) as judge:
    judge.patience = arguments.patience
    for finding in search(judge, range(first, first + count * step, step)):
      verdict = finding.ruling.verdict
      verdicts[verdict] += 1
      if verdict.is_failure and not arguments.no_shrink:
        counts = judge.counts.copy()
        finding = shrunk(judge, finding)
        judge.counts = counts
      if not verdict.is_same:
        _report(finding, arguments.scripts)
  for verdict, histories in verdicts.most_common():
    print(f"{histories:>7} {verdict.value}")
  print(f"{count - verdicts.total():>7} passed over, after one of those")
  compared = sum(n for v, n in verdicts.items() if v.is_same or v.is_failure)
  milliseconds = 1000 * sum(os.times()[:4]) / max(verdicts.total(), 1)
  print(f"Compared {compared}, in {milliseconds:.0f} ms of CPU time each.")
  if results := judge.counts["by_column"] + judge.counts["by_row"]:
    print(
        f"The engine's functions took {judge.counts['rows']} rows, and"
        f" {judge.counts['by_column'] / results:.0%} of their ops' results"
        " came from columns."
    )
  sys.exit(any(verdict.is_failure for verdict in verdicts))


if __name__ == "__main__":
  main()
