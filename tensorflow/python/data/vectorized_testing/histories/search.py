# SPDX-License-Identifier: Apache-2.0
"""Compares seeded random histories of random pipelines with stock's."""

import argparse
import collections
from collections.abc import Iterable, Iterator
from concurrent import futures
import itertools
import pathlib
import sys
import time
from typing import NamedTuple

from tensorflow.python.data.vectorized_testing.histories import (
  judge as judge_lib,
)
from tensorflow.python.data.vectorized_testing.histories import script
from tensorflow.python.data.vectorized_testing.histories import shrinker
from tensorflow.python.data.vectorized_testing.histories import verdicts
from tensorflow.python.data.vectorized_testing.histories.drawing import cases

Verdict = verdicts.Verdict


class Finding(NamedTuple):
  """The ruling on `cases.draw(pipeline, history)`, or on a part of that."""

  pipeline: int
  history: int
  program: cases.Program
  ruling: verdicts.Ruling

  @property
  def title(self) -> str:
    return f"Pipeline {self.pipeline}, history {self.history}"

  def script(self) -> str:
    return script.write(self.title, self.program, self.ruling)


def distinct_pipelines(first: int, count: int) -> list[int]:
  """Returns the next `count` numbers whose pipelines are not the same text."""
  numbers: dict[tuple[str, ...], int] = {}
  for number in itertools.count(first):
    if len(numbers) == count:
      break
    numbers.setdefault(cases.draw(number, 0).program().pipeline, number)
  return list(numbers.values())


def search(
    judge: judge_lib.Judge, pipelines: Iterable[int], histories: int
) -> Iterator[Finding]:
  """Judges the histories of each pipeline, up to the first that fails."""
  for pipeline in pipelines:
    programs = {}
    for history in range(histories):
      programs.setdefault(cases.draw(pipeline, history).program(), history)
    for program, history in programs.items():
      ruling = judge.rule(program)
      yield Finding(pipeline, history, program, ruling)
      if ruling.verdict.is_failure:
        break


def shrunk(judge: judge_lib.Judge, failure: Finding) -> Finding:
  """Returns a smaller history that fails in the same way, if there is one."""
  verdict = failure.ruling.verdict
  tallies = judge.counts.copy(), judge.operators.copy()
  program = shrinker.shrink(
      cases.draw(failure.pipeline, failure.history),
      lambda program: judge.rule(program, confirmations=1).verdict is verdict,
  ).program()
  ruling = judge.rule(program)
  judge.counts, judge.operators = tallies
  if ruling.verdict is not verdict:
    return failure
  return failure._replace(program=program, ruling=ruling)


def _arguments() -> argparse.Namespace:
  parser = argparse.ArgumentParser(description=__doc__)
  add = parser.add_argument
  add("--first", type=int, default=0, help="the number of the first pipeline")
  add("--pipelines", type=int, default=300, help="how many distinct ones")
  add("--histories", type=int, default=2, help="how many of each pipeline")
  add("--jobs", type=int, default=1, help="how many to judge at once")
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
  print(f"{finding.title}: {verdict.value}", flush=True)
  if directory:
    directory.mkdir(parents=True, exist_ok=True)
    name = f"pipeline_{finding.pipeline}_{finding.history}.py"
    (directory / name).write_text(finding.script())


def _job(
    arguments: argparse.Namespace, pipelines: Iterator[int]
) -> tuple[list[tuple[int, Verdict]], judge_lib.Judge]:
  """Takes pipelines from an iterator that other jobs share."""
  rulings = []
  with judge_lib.Judge(arguments.python) as judge:
    judge.patience = arguments.patience
    for finding in search(judge, pipelines, arguments.histories):
      verdict = finding.ruling.verdict
      rulings.append((finding.pipeline, verdict))
      if verdict.is_failure and not arguments.no_shrink:
        finding = shrunk(judge, finding)
      if not verdict.is_same:
        _report(finding, arguments.scripts)
  return rulings, judge


def _summarize(
    rulings: list[tuple[int, Verdict]], judges: list[judge_lib.Judge]
) -> None:
  print("histories pipelines")
  for verdict in Verdict:
    if found := [number for number, each in rulings if each is verdict]:
      print(f"{len(found):>9} {len(set(found)):>9} {verdict.value}")
  print(f"{len(rulings):>9} {len(dict(rulings)):>9} in all")
  nothing: collections.Counter[str] = collections.Counter()
  counts = sum((judge.counts for judge in judges), nothing)
  if results := counts["by_column"] + counts["by_row"]:
    print(
        f"The engine's functions took {counts['rows']} rows, and"
        f" {counts['by_column'] / results:.0%} of their ops' results came from"
        " columns."
    )
  operators = sum((judge.operators for judge in judges), nothing)
  listed = (f"{name} {count}" for name, count in operators.most_common())
  print(f"Histories in which each operator ran: {', '.join(listed)}.")


def main() -> None:
  arguments, start = _arguments(), time.monotonic()
  pipelines = iter(distinct_pipelines(arguments.first, arguments.pipelines))
  with futures.ThreadPoolExecutor(arguments.jobs) as pool:
    jobs = [
        pool.submit(_job, arguments, pipelines) for _ in range(arguments.jobs)
    ]
  rulings = [ruling for job in jobs for ruling in job.result()[0]]
  _summarize(rulings, [job.result()[1] for job in jobs])
  print(f"It took {time.monotonic() - start:.0f} s.")
  sys.exit(any(verdict.is_failure for _, verdict in rulings))


if __name__ == "__main__":
  main()
