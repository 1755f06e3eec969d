# SPDX-License-Identifier: Apache-2.0
"""`TF_DATA_VECTORIZE_REPORT`, which reports on each pipeline at exit."""

import atexit
import dataclasses
import itertools
import sys
import time
from typing import Any
import weakref

from tensorflow.python.data.vectorizer import call_sites
from tensorflow.python.data.vectorizer import matching
from tensorflow.python.data.vectorizer import measuring
from tensorflow.python.data.vectorizer import outline as outline_lib
from tensorflow.python.data.vectorizer import plan_records
from tensorflow.python.data.vectorizer import rendering
from tensorflow.python.data.vectorizer import report
from tensorflow.python.util import tf_stack

# `engine/ops/measured_dataset_op.cc` gives it to the pipelines of graphs too.
_PREFIX = "report/"
# A graph's run is of the pipeline that is most like it, if one is this alike.
_LEAST_LIKENESS = 0.6
# A program that waits for less of its time is not bound by its input.
_INPUT_BOUND = 0.1
# A program that reads no more elements only looks at them, as Keras does.
_PEEK = 3
# The ops of a stage with less of the time are not listed.
_MINOR = 0.1


@dataclasses.dataclass
class _Pipeline:
  """All the datasets that one place in the program makes."""

  key: str
  outline: outline_lib.Outline
  reader: str = ""  # The line that first read it.
  runs: list[plan_records.Run] = dataclasses.field(default_factory=list)


_pipelines: dict[Any, _Pipeline] = {}
_known: weakref.WeakKeyDictionary[Any, _Pipeline] = weakref.WeakKeyDictionary()
# The first names of each place's datasets and functions, by the later ones.
_first_names: dict[str, str] = {}


def note(dataset: Any) -> str:
  """Returns the key under which to measure a dataset that is to be read."""
  if dataset not in _known:
    lines = plan_records.plan_of(dataset._variant_tensor)
    _remove_loop(lines)
    outline = outline_lib.Outline(lines, dataset)
    reader = call_sites.users_line(tf_stack.extract_stack())
    place = (
        tuple((frame.filename, frame.lineno) for frame in outline.traceback),
        tuple((stage.name, stage.line) for stage in outline.stages),
    )
    first = _known[dataset] = _pipelines.setdefault(
        place, _Pipeline(f"{_PREFIX}{len(_pipelines)}", outline, reader)
    )
    for line, earlier in zip(outline.lines, first.outline.lines):
      if ":" in line.name and earlier.name:  # A kernel has chosen it.
        _first_names[line.name] = earlier.name
      _first_names[line.function] = earlier.function
  return _known[dataset].key


def _remove_loop(lines: list[plan_records.Line]) -> int:
  """Removes the consumer's own work from a plan, and returns its time.

  AutoGraph makes a `scan` of a `for` loop, which may be the training itself.
  """
  for i, line in enumerate(lines):
    if line.depth == 0 and "_scan_scan_body_" in line.function:
      del lines[i:]
      return line.meter.busy
  return 0


def _pipeline_of(run: plan_records.Run) -> _Pipeline:
  """Returns the pipeline of a run, which is new if none is like it."""
  plan = run.plans[0]

  def likeness(pipeline: _Pipeline) -> float:
    if run.key.startswith(f"{_PREFIX}graph/"):
      theirs = pipeline.outline.lines
      functions = {line.function for line in theirs}
      if all(functions.issuperset(matching.parts(x.function)) for x in plan):
        matched = sum(map(len, matching.match(plan, theirs).values()))
        return matched / max(len(plan), len(theirs))
    return float(run.key == pipeline.key)

  best = max(_pipelines.values(), key=likeness, default=None)
  if best and likeness(best) >= _LEAST_LIKENESS:
    return best
  unseen = _Pipeline(run.key, outline_lib.Outline(run.plans[0]))
  return _pipelines.setdefault(run.key, unseen)


def _rename(run: plan_records.Run) -> None:
  """Gives a run the names of the first dataset that its place has made."""

  def first(name: str) -> str:
    return matching.renamed(name, _first_names)

  def first_op(op: plan_records.Op) -> plan_records.Op:
    return op._replace(function=first(op.function))

  for line in itertools.chain.from_iterable(run.plans):
    line.name, line.function = first(line.name), first(line.function)
    line.op_times = [(first_op(op), spent) for op, spent in line.op_times]
    line.by_row = {first_op(op): counts for op, counts in line.by_row.items()}


def _verdict(
    waited: float, seconds: float, pipeline: _Pipeline, measured: report.Report
) -> list[str]:
  """Returns whether the program is bound by its input, and by what."""
  share = min(waited / seconds, 1)
  words = (
      f"it waited for elements for {rendering.duration(waited)} of the"
      f" {rendering.duration(seconds)} since it began to read"
  )
  if share < _INPUT_BOUND:
    return rendering.wrapped(
        f"The program is not input-bound: {words}, so faster input would gain"
        " it little."
    )
  words += f", so faster input could save up to {share:.0%}."
  if pipeline.reader:
    words += f" It waited most at {pipeline.reader}"
  lines = rendering.wrapped(f"The program is input-bound: {words}")
  return lines + rendering.bottleneck(measured.bottleneck)


def _table(pipeline: _Pipeline, measured: report.Report) -> list[str]:
  how = "as written" if pipeline.runs[0].as_written else "vectorized"
  heading = f"tf.data pipeline, run {how}"
  if pipeline.reader:
    heading += f", read at {pipeline.reader}"
  stages = [
      dataclasses.replace(stage, obstacles=())
      if (stage.share or 0) < _MINOR
      else stage
      for stage in measured.stages
  ]
  table = rendering.table(dataclasses.replace(measured, stages=stages))
  return ["", *rendering.wrapped(heading), *table]


def _text(pipelines: list[_Pipeline]) -> str:
  """Returns the verdict, and the pipelines by how long they were waited for."""
  now = time.monotonic_ns()
  pipelines.sort(key=lambda each: -sum(run.waited for run in each.runs))
  runs = [run for each in pipelines for run in each.runs]
  reports = [measuring.measured(each.outline, each.runs) for each in pipelines]
  waited = sum(run.waited for run in runs) / 1e9
  seconds = (now - min(run.started for run in runs)) / 1e9
  lines = ["", *_verdict(waited, seconds, pipelines[0], reports[0])]
  for pipeline, measured in zip(pipelines, reports):
    lines += _table(pipeline, measured)
  return "\n".join(lines)


@atexit.register
def _print_reports() -> None:
  for run in plan_records.take_runs(_PREFIX):
    if run.elements and run.plans and run.plans[0]:
      run.waited = max(run.waited - sum(map(_remove_loop, run.plans)), 0)
      _rename(run)
      _pipeline_of(run).runs.append(run)
  read = [
      pipeline
      for pipeline in _pipelines.values()
      if sum(run.elements for run in pipeline.runs) > _PEEK
  ]
  if read:
    print(_text(read), file=sys.stderr)
  elif any(pipeline.runs for pipeline in _pipelines.values()):
    print("The program read too few elements for a report.", file=sys.stderr)
