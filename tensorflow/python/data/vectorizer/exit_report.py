# SPDX-License-Identifier: Apache-2.0
"""`TF_DATA_VECTORIZE_REPORT`, which reports on each pipeline at exit."""

import atexit
import dataclasses
import difflib
import itertools
import sys
from typing import Any
import weakref

from tensorflow.python.data.vectorizer import call_sites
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


@dataclasses.dataclass
class _Pipeline:
  """All the datasets that one place in the program makes."""

  key: str
  outline: outline_lib.Outline
  reader: str = ""  # The line that first read it.
  runs: list[plan_records.Run] = dataclasses.field(default_factory=list)


_pipelines: dict[Any, _Pipeline] = {}
_known: weakref.WeakKeyDictionary[Any, _Pipeline] = weakref.WeakKeyDictionary()
# The first function of each place, by the names of those that came later.
_first_functions: dict[str, str] = {}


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
      _first_functions[line.function] = earlier.function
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
  keys = measuring.keys(run.plans[0])

  def likeness(pipeline: _Pipeline) -> float:
    if run.key.startswith(f"{_PREFIX}graph/"):
      theirs = measuring.keys(pipeline.outline.lines)
      functions = {function for _, function in theirs}
      if functions >= {function for _, function in keys}:
        return difflib.SequenceMatcher(None, keys, theirs).ratio()
    return float(run.key == pipeline.key)

  best = max(_pipelines.values(), key=likeness, default=None)
  if best and likeness(best) >= _LEAST_LIKENESS:
    return best
  unseen = _Pipeline(run.key, outline_lib.Outline(run.plans[0]))
  return _pipelines.setdefault(run.key, unseen)


def _rename_functions(run: plan_records.Run) -> None:
  def first(name: str) -> str:
    return _first_functions.get(name, name)

  for line in itertools.chain.from_iterable(run.plans):
    line.function = first(line.function)
    line.op_times = [
        (op._replace(function=first(op.function)), time)
        for op, time in line.op_times
    ]


def _text(pipeline: _Pipeline) -> str:
  measured = measuring.measured(pipeline.outline, pipeline.runs)
  how = "as written" if pipeline.runs[0].as_written else "vectorized"
  heading = f"tf.data pipeline, run {how}"
  if pipeline.reader:
    heading += f", read at {pipeline.reader}"
  lines = ["", *rendering.wrapped(heading), str(measured)]
  return "\n".join(lines + rendering.wrapped(_judgement(measured)))


def _judgement(measured: report.Report) -> str:
  share = (measured.consumer_wait_seconds or 0) / (measured.seconds or 1)
  if share < _INPUT_BOUND:
    return "The program is not input-bound: faster input would gain it little."
  return (
      "The program is input-bound: faster input could save up to"
      f" {share:.0%} of that time."
  )


@atexit.register
def _print_reports() -> None:
  for run in plan_records.take_runs(_PREFIX):
    if run.elements and run.plans and run.plans[0]:
      run.waited = max(run.waited - sum(map(_remove_loop, run.plans)), 0)
      _rename_functions(run)
      _pipeline_of(run).runs.append(run)
  for pipeline in _pipelines.values():
    if pipeline.runs:
      print(_text(pipeline), file=sys.stderr)
