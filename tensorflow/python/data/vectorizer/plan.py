# SPDX-License-Identifier: Apache-2.0
"""Walks a pipeline and decides what becomes of each of its stages."""

from collections.abc import Iterator, Sequence
import dataclasses
import inspect
import re
from typing import Any, NamedTuple
import weakref

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.vectorizer import block_function
from tensorflow.python.data.vectorizer import report
from tensorflow.python.data.vectorizer import state
from tensorflow.python.eager.polymorphic_function import concrete_function

Status = report.Status

# Stages go by the names that `_kind` makes from their classes.
_READERS = frozenset({"tf_record", "text_line", "fixed_length_record"})
_BLOCK_SOURCES = _READERS | {"range", "from_tensor_slices"}
_PER_ELEMENT = frozenset({"map", "map_and_batch", "filter"})
# The kernel reads ahead through these, if their functions have no state. It has
# the last word: see kernels/vectorized/blocks/read_ahead.cc.
_STATELESS = {
    *_BLOCK_SOURCES,
    *_PER_ELEMENT,
    *"""
    assert_cardinality batch cache concatenate csv dense_to_ragged
    directed_interleave filter_rows flat_map from_list from_tensors
    group_by_window ignore_errors interleave padded_batch parse_example prefetch
    random rebatch repeat restructured shard shuffle shuffle_and_repeat skip
    sparse_tensor_slice take take_while unbatch window with_options zip
    """.split(),
    "variant",  # An argument of a `tf.function`, which only the kernel sees.
}
# The kernel cannot see their inputs, or does not iterate over them.
_OPAQUE = frozenset({"copy_to_device", "global_shuffle"})

_PUBLIC_NAMES = {
    "adjust_batch": "rebatch",
    "list": "from_list",
    "options": "with_options",
    "tensor": "from_tensors",
    "tensor_slice": "from_tensor_slices",
}

# By row function, so that pipelines that share a stage convert it once.
_conversions: weakref.WeakKeyDictionary[Any, dict[bool, Any]] = (
    weakref.WeakKeyDictionary()
)


class Functions(NamedTuple):
  """A function that may run ahead, and how it runs on a block."""

  row: concrete_function.ConcreteFunction
  block: concrete_function.ConcreteFunction
  max_rows: int


@dataclasses.dataclass
class Plan:
  """How to vectorize a pipeline. It holds no reference to the pipeline.

  Attributes:
    exact: Whether every bit stays the same.
    stages: The rows of the report.
    functions: The functions to give to the kernel, by their names.
    gains: Whether anything will run differently from how it was written.
    obstacle: Why nothing may read ahead of the pipeline's consumer, if so.
  """

  exact: bool
  stages: list[report.Stage] = dataclasses.field(default_factory=list)
  functions: dict[bytes, Functions] = dataclasses.field(default_factory=dict)
  gains: bool = False
  obstacle: report.Obstacle | None = None


def unwrapped(dataset: dataset_ops.DatasetV2) -> dataset_ops.DatasetV2:
  while isinstance(dataset, dataset_ops.DatasetV1Adapter):
    dataset = dataset._dataset
  return dataset


def _kind(dataset: dataset_ops.DatasetV2) -> str:
  """Returns "map" for `_ParallelMapDataset`, and so on."""
  classes = type(dataset).__mro__
  own = next(c for c in classes if c.__module__.startswith("tensorflow."))
  if inspect.isabstract(own):
    own = classes[0]  # It is a program's own kind of dataset.
  name = re.sub(r"^_?(Parallel)?|Dataset(V\d)?$", "", own.__name__)
  name = re.sub(r"(?<=.)(?=[A-Z][a-z])", "_", name).lower() or own.__name__
  return _PUBLIC_NAMES.get(name, name)


def _inputs(dataset: dataset_ops.DatasetV2) -> list[dataset_ops.DatasetV2]:
  kind = _kind(dataset)
  if kind == "vectorized":
    return []
  inputs = [dataset._filenames] if kind in _READERS else dataset._inputs()
  inputs = list(map(unwrapped, inputs))
  if kind in _READERS and _kind(inputs[0]) == "from_tensor_slices":
    return []  # A plain list of files is no stage to the user.
  return inputs


def _in_order(dataset: dataset_ops.DatasetV2) -> Iterator[tuple[Any, str]]:
  """Yields each stage after its inputs, with the stage that hides it or ""."""
  done = set()
  stack = [(dataset, "", False)]
  while stack:
    stage, hider, inputs_done = stack.pop()
    if inputs_done:
      yield stage, hider
    elif (id(stage), hider) not in done:
      done.add((id(stage), hider))
      stack.append((stage, hider, True))
      if not hider and _kind(stage) in _OPAQUE:
        hider = _kind(stage)
      stack += [(each, hider, False) for each in reversed(_inputs(stage))]


def _is_legacy(function: Any) -> bool:
  return not isinstance(function, concrete_function.ConcreteFunction)


def _allows_reading_ahead(dataset: dataset_ops.DatasetV2, kind: str) -> bool:
  if kind not in _STATELESS:
    return False
  if kind == "cache" and any(
      getattr(stage, "_reshuffle_each_iteration", False)
      for stage, _ in _in_order(dataset)
  ):
    return False  # It keeps the first order that is read to its end.
  functions = [wrapper.function for wrapper in dataset._functions()]
  return not any(_is_legacy(f) or state.has_state(f) for f in functions)


def _own_obstacles(dataset: Any, function: Any) -> Sequence[report.Obstacle]:
  """Returns what keeps a `map` or `filter` as it was written."""
  if _is_legacy(function):
    return [report.Obstacle("Defun", "use plain map() or filter()")]
  if getattr(dataset, "_force_synchronous", False):
    advice = "it must not run ahead: drop `synchronous=True`"
    return [report.Obstacle("map", advice, function.graph.outputs[0].op)]
  return state.obstacles(function)


def _add_function(
    plan: Plan, dataset: Any, kind: str, upstream: report.Obstacle | None
) -> tuple[Status, Sequence[report.Obstacle], bool]:
  """Plans a `map` or `filter`. The bool is whether it may run ahead."""
  function = dataset._functions()[0].function
  if obstacles := _own_obstacles(dataset, function):
    return Status.NOT_VECTORIZED, obstacles, False
  if upstream:
    origin = function.graph.outputs[0].op
    obstacle = dataclasses.replace(upstream, origin=origin)
    return Status.NOT_VECTORIZED, [obstacle], False
  known = _conversions.setdefault(function, {})
  if plan.exact not in known:
    known[plan.exact] = block_function.convert(
        function, kind == "filter", plan.exact
    )
  result = known[plan.exact]
  plan.functions[function.name] = Functions(
      function, result.function or function, result.max_rows
  )
  plan.gains = True
  return result.status, result.obstacles, True


def make(dataset: dataset_ops.DatasetV2, exact: bool) -> Plan:
  """Returns the plan for the pipeline that ends in `dataset`."""
  plan = Plan(exact)
  # For each stage, why nothing may read ahead of its consumer, if so.
  blockers: dict[int, report.Obstacle | None] = {}
  for stage, hider in _in_order(unwrapped(dataset)):
    kind, inputs = _kind(stage), _inputs(stage)
    if kind == "vectorized":
      plan.stages += stage._plan.stages
      blockers[id(stage)] = plan.obstacle = stage._plan.obstacle
      continue
    upstream = next(filter(None, (blockers[id(i)] for i in inputs)), None)
    if hider:
      upstream = report.Obstacle(
          hider, f"a later {hider} hides it: vectorize before, or map after it"
      )
    status, runs_ahead = Status.UNCHANGED, False
    obstacles: Sequence[report.Obstacle] = ()
    if kind in _PER_ELEMENT:
      status, obstacles, runs_ahead = _add_function(plan, stage, kind, upstream)
    elif kind in _BLOCK_SOURCES and not upstream:
      status = Status.BLOCK_SOURCE
    elif kind in ("batch", "padded_batch") and not upstream:
      plan.gains |= any(s.status is Status.BLOCK_SOURCE for s in plan.stages)
    if not (upstream or runs_ahead or _allows_reading_ahead(stage, kind)):
      upstream = report.Obstacle(
          obstacles[0].op if obstacles else kind,
          f"an earlier {kind} may have state or block, so nothing reads ahead"
          " of it: move this stage before it, or batch by hand",
      )
    blockers[id(stage)] = plan.obstacle = upstream
    name = getattr(stage, "_name", None)
    label = f"{kind} ({name})" if name and isinstance(name, str) else kind
    plan.stages.append(report.Stage(label, status, obstacles))
  return plan
