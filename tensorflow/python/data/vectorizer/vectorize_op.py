# SPDX-License-Identifier: Apache-2.0
"""The implementation of `tf.data.experimental.vectorize`."""

import collections
import itertools
import numbers
from typing import Any
import weakref

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.ops import debug_mode
from tensorflow.python.data.vectorizer import measuring
from tensorflow.python.data.vectorizer import outline
from tensorflow.python.data.vectorizer import plan_records
from tensorflow.python.data.vectorizer import report
from tensorflow.python.eager import context
from tensorflow.python.framework import device as device_lib
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import gen_vectorized_dataset_ops
from tensorflow.python.util import lazy_loader
from tensorflow.python.util.tf_export import tf_export

# Once it is imported, it prints at exit.
exit_report = lazy_loader.LazyLoader(
    "exit_report", globals(), "tensorflow.python.data.vectorizer.exit_report"
)

_measurements = itertools.count()


@tf_export("data.experimental.vectorize")
def vectorize(
    dataset: dataset_ops.DatasetV2, *, strict: bool = False
) -> dataset_ops.DatasetV2:
  """Returns an equivalent dataset that computes many elements at a time.

  Write the pipeline for one element, and vectorize it as its last step:

  >>> dataset = tf.data.Dataset.range(10)
  >>> dataset = dataset.filter(lambda x: x % 2 == 1).map(lambda x: x * x)
  >>> dataset = tf.data.experimental.vectorize(dataset.batch(3))
  >>> [batch.tolist() for batch in dataset.as_numpy_iterator()]
  [[1, 9, 25], [49, 81]]

  The result has the same elements, bit for bit and in the same order, and
  raises the same errors in the same places. Random numbers and side effects
  stay the same too.
  `tf.data.experimental.explain_vectorization` says what becomes of each stage.

  The environment variable `TF_DATA_VECTORIZE=1` vectorizes every pipeline of a
  process.

  Args:
    dataset: A `tf.data.Dataset`.
    strict: Whether it is an error that a `map` or `filter` is not vectorized at
      all. One that is partly vectorized is accepted.

  Returns:
    A `tf.data.Dataset` with the same `element_spec`.

  Raises:
    TypeError: If `dataset` is not a `tf.data.Dataset`.
    ValueError: With the report, if `strict` and a stage stays per element.
  """
  _check_dataset(dataset)
  if strict:
    table = explain_vectorization(dataset)
    if any(s.status is report.Status.NOT_VECTORIZED for s in table.stages):
      raise ValueError(
          "Expected every stage to be vectorized, since `strict=True`, got:\n"
          f"{table}"
      )
  return _vectorize(dataset)


@tf_export("data.experimental.explain_vectorization")
def explain_vectorization(
    dataset: dataset_ops.DatasetV2, *, measure: int | None = None
) -> report.Report:
  """Says what `tf.data.experimental.vectorize` does with each stage.

  >>> dataset = tf.data.Dataset.range(10).map(lambda x: x * x).batch(3)
  >>> print(tf.data.experimental.explain_vectorization(dataset))
  stage  status
  -----  --------------
  range  gives blocks
  map    vectorized
  batch  passes through

  Under a stage that is partly or not vectorized, it gives each op in the way,
  why, and the line of code that made it.

  With `measure`, it also reads the vectorized pipeline, and says where the time
  goes:

  >>> report = tf.data.experimental.explain_vectorization(dataset, measure=4)
  >>> [stage.rows for stage in report.stages]
  [10, 10, 4]
  >>> report.bottleneck in report.stages
  True

  Args:
    dataset: A `tf.data.Dataset`, vectorized or not.
    measure: How many elements to read, if any. They are read from a copy, so
      the shuffles and caches of `dataset` stay as they are. The side effects of
      its functions do take place.

  Returns:
    A report that prints as a table. Its `stages` have a `name`, a `status` and
    `obstacles`, each with an `op`, a `line` and `advice`. If measured, they
    also have `rows`, `cpu_seconds`, `wait_seconds` and a `column_share`, and
    the report's `bottleneck` is the stage that bounds the speed, with its
    costliest `op`, the user's `line` and `advice`.

  Raises:
    TypeError: If `dataset` is not a `tf.data.Dataset`, or `measure` no integer.
    ValueError: If `measure` is not positive, or `dataset` cannot be read at
      once on a CPU.
  """
  _check_dataset(dataset)
  if measure is None:
    return report.Report(tuple(outline.Outline.of(dataset).stages))
  if isinstance(measure, bool) or not isinstance(measure, numbers.Integral):
    raise TypeError(
        f"Expected `measure` to be a number of elements, got {measure!r}."
    )
  if measure < 1:
    raise ValueError(f"Expected `measure` to be positive, got {measure}.")
  source = dataset._variant_tensor
  if not isinstance(source, ops.EagerTensor) or not _is_on_cpu(dataset):
    raise ValueError(
        "Expected a dataset that was made eagerly and is on a CPU, to measure"
        " it. Measure it outside any `tf.function`, and before it is copied to"
        " a device."
    )
  key = f"explain/{next(_measurements)}/"
  try:
    with ops.init_scope(), context.eager_mode(), ops.colocate_with(source):
      copy = _VectorizedDataset(
          dataset, gen_vectorized_dataset_ops.copy_dataset_v1000(source)
      )
      copy = _VectorizedDataset(copy, _make_variant(copy))
      collections.deque(itertools.islice(_measured(copy, key), measure), 0)
  finally:
    runs = plan_records.take_runs(key)
  return measuring.measured(outline.Outline.of(dataset), runs)


def vectorize_if_eager(dataset: Any) -> Any:
  """Vectorizes for `TF_DATA_VECTORIZE`, or else returns `dataset` itself."""
  # A graph may be stored, so it gets the op only when it is about to run.
  if (
      isinstance(dataset, dataset_ops.DatasetV2)
      and context.executing_eagerly()
      and not debug_mode.DEBUG_MODE
  ):
    return _vectorize(dataset)
  return dataset


def measure_until_exit(written: Any, consumed: Any) -> Any:
  """Measures for `TF_DATA_VECTORIZE_REPORT` what is read for `written`."""
  if isinstance(written, _MeasuredDataset) or not _is_on_cpu(written):
    return consumed
  key = exit_report.note(written)
  return _measured(consumed, key) if context.executing_eagerly() else consumed


def _measured(dataset: dataset_ops.DatasetV2, key: str) -> "_MeasuredDataset":
  source = dataset._variant_tensor
  # Like the plan, the meters then serve all epochs.
  if getattr(source, "_measured_key", None) != key:
    with ops.colocate_with(source):
      variant = gen_vectorized_dataset_ops.measure_dataset_v1000(source, key)
    source._measured_key, source._measured = key, variant
  return _MeasuredDataset(dataset, source._measured)


def _is_on_cpu(dataset: dataset_ops.DatasetV2) -> bool:
  device = device_lib.DeviceSpec.from_string(dataset._variant_tensor.device)
  return device.device_type in (None, "CPU")


def _check_dataset(dataset: Any) -> None:
  if not isinstance(dataset, dataset_ops.DatasetV2):
    raise TypeError(
        "Expected `dataset` to be a `tf.data.Dataset`, got"
        f" {type(dataset).__name__}."
    )


# The kernel's dataset plans once for all its iterators, so an eager dataset has
# just one. A tensor does not refer to its key: the two are freed together.
_variants: weakref.WeakKeyDictionary[Any, tensor_lib.Tensor] = (
    weakref.WeakKeyDictionary()
)


def _vectorize(dataset: dataset_ops.DatasetV2) -> dataset_ops.DatasetV2:
  """Appends the op, unless it is there or the dataset is not on a CPU."""
  own = dataset
  while isinstance(own, dataset_ops.DatasetV1Adapter):
    own = own._dataset
  source = dataset._variant_tensor
  if isinstance(own, _VectorizedDataset) or not _is_on_cpu(dataset):
    return dataset
  if not isinstance(source, ops.EagerTensor):
    variant = _make_variant(dataset)
  elif (variant := _variants.get(own)) is None:
    with ops.init_scope(), context.eager_mode():
      variant = _variants[own] = _make_variant(dataset)
  result = _VectorizedDataset(dataset, variant)
  if isinstance(dataset, dataset_ops.DatasetV1):
    return dataset_ops.DatasetV1Adapter(result)
  return result


def _make_variant(dataset: dataset_ops.DatasetV2) -> tensor_lib.Tensor:
  with ops.colocate_with(dataset._variant_tensor):
    return gen_vectorized_dataset_ops.optimize_dataset_v1000(
        dataset._variant_tensor,
        row_functions=[],
        block_functions=[],
        block_rows=[],
        **dataset._flat_structure,
    )


class _VectorizedDataset(dataset_ops.UnaryUnchangedStructureDataset):
  """A `Dataset` that computes the elements of its input in blocks."""


class _MeasuredDataset(_VectorizedDataset):
  """One that is measured. Nothing may be added to it, not even `vectorize`."""

  def options(self) -> Any:
    return self._input_dataset.options()
