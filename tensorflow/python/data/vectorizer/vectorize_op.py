# SPDX-License-Identifier: Apache-2.0
"""The implementation of `tf.data.experimental.vectorize`."""

import dataclasses
from typing import Any
import weakref

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.ops import debug_mode
from tensorflow.python.data.vectorizer import plan as plan_lib
from tensorflow.python.data.vectorizer import report
from tensorflow.python.data.vectorizer import switch
from tensorflow.python.eager import context
from tensorflow.python.framework import device as device_lib
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import gen_vectorized_dataset_ops
from tensorflow.python.platform import tf_logging as logging
from tensorflow.python.saved_model import save_context
from tensorflow.python.util.tf_export import tf_export


@tf_export("data.experimental.vectorize")
def vectorize(
    dataset: dataset_ops.DatasetV2, *, exact: bool = False, strict: bool = False
) -> dataset_ops.DatasetV2:
  """Returns an equivalent dataset that computes many elements at a time.

  Write the pipeline for one element, and vectorize it as its last step:

  >>> dataset = tf.data.Dataset.range(10)
  >>> dataset = dataset.filter(lambda x: x % 2 == 1).map(lambda x: x * x)
  >>> dataset = tf.data.experimental.vectorize(dataset.batch(3))
  >>> [batch.tolist() for batch in dataset.as_numpy_iterator()]
  [[1, 9, 25], [49, 81]]

  The result has the same elements in the same order, and raises the same errors
  in the same places. Functions with state or side effects run as written.
  `tf.data.experimental.explain_vectorization` says what becomes of each stage.

  The environment variable `TF_DATA_VECTORIZE=1` (or `exact`) vectorizes every
  pipeline of a process.

  Args:
    dataset: A `tf.data.Dataset`.
    exact: Whether every bit must stay the same. Otherwise floats may differ in
      their last places, as they do when one batches by hand.
    strict: Whether it is an error that a `map` or `filter` is not vectorized at
      all. One that is partly vectorized is accepted.

  Returns:
    A `tf.data.Dataset` with the same `element_spec`.

  Raises:
    TypeError: If `dataset` is not a `tf.data.Dataset`.
    ValueError: With the report, if `strict` and a stage stays per element.
  """
  _check_dataset(dataset)
  own = plan_lib.unwrapped(dataset)
  if isinstance(own, _VectorizedDataset):
    if exact and not own._plan.exact:
      return vectorize(own._input_dataset, exact=True, strict=strict)
    plan, result = own._plan, dataset
  else:
    rewrite = _rewrite(dataset, bool(exact))
    plan, result = rewrite.plan, rewrite.apply(dataset)
  if strict and any(
      stage.status is report.Status.NOT_VECTORIZED for stage in plan.stages
  ):
    raise ValueError(
        "Expected every stage to be vectorized, since `strict=True`, got:\n"
        f"{report.Report(tuple(plan.stages))}"
    )
  return result


@tf_export("data.experimental.explain_vectorization")
def explain_vectorization(dataset: dataset_ops.DatasetV2) -> report.Report:
  """Says what `tf.data.experimental.vectorize` does with each stage.

  >>> dataset = tf.data.Dataset.range(10).map(lambda x: x * x).batch(3)
  >>> print(tf.data.experimental.explain_vectorization(dataset))
  stage  status
  -----  --------------
  range  gives blocks
  map    vectorized
  batch  passes through

  For a stage that is partly or not vectorized, further columns give the op in
  the way, the line of code that made it, and what to change.

  Args:
    dataset: A `tf.data.Dataset`. For the effect of `exact=True`, pass what
      `vectorize` returned.

  Returns:
    A report whose `str()` is a table. Its `stages` have a `name`, a `status`
    and `obstacles`, each with an `op`, a `line` and `advice`.

  Raises:
    TypeError: If `dataset` is not a `tf.data.Dataset`.
  """
  _check_dataset(dataset)
  plan = _rewrite(dataset, bool(switch.exactness())).plan
  return report.Report(tuple(plan.stages))


def vectorize_if_useful(dataset: Any, exact: bool) -> Any:
  """Vectorizes for `TF_DATA_VECTORIZE`, or else returns `dataset` itself."""
  if not isinstance(dataset, dataset_ops.DatasetV2) or not _may_add_ops():
    return dataset
  try:
    rewrite = _rewrite(dataset, exact)
    return rewrite.apply(dataset) if rewrite.plan.gains else dataset
  except Exception as error:  # The program did not ask for this.
    logging.warning(
        "%s: %r runs as written, because of %r", switch.VARIABLE, dataset, error
    )
    return dataset


def _may_add_ops() -> bool:
  """Whether the program will not notice an op that it did not ask for."""
  # A SavedModel would no longer load on stock TensorFlow.
  if debug_mode.DEBUG_MODE or save_context.in_save_context():
    return False
  if context.executing_eagerly() or ops.inside_function():
    return True
  # Such a graph seeds each random op by the number of ops before it.
  return ops.get_default_graph().seed is None


def _check_dataset(dataset: Any) -> None:
  if not isinstance(dataset, dataset_ops.DatasetV2):
    raise TypeError(
        "Expected `dataset` to be a `tf.data.Dataset`, got"
        f" {type(dataset).__name__}."
    )


@dataclasses.dataclass
class _Rewrite:
  """The plan for a dataset, and the kernel's dataset if it is an eager one."""

  plan: plan_lib.Plan
  variant: tensor_lib.Tensor | None = None

  def apply(self, dataset: dataset_ops.DatasetV2) -> dataset_ops.DatasetV2:
    """Returns the vectorized version of the dataset that this is for."""
    source = dataset._variant_tensor
    device = device_lib.DeviceSpec.from_string(source.device)
    if device.device_type not in (None, "CPU"):
      return dataset
    if self.variant is None and isinstance(source, ops.EagerTensor):
      # The kernel's dataset rewrites the pipeline once, for all its iterators.
      with ops.init_scope(), context.eager_mode():
        self.variant = self._make_variant(dataset)
    variant = self.variant
    if variant is None:
      variant = self._make_variant(dataset)
    result = _VectorizedDataset(dataset, variant, self.plan)
    if isinstance(dataset, dataset_ops.DatasetV1):
      return dataset_ops.DatasetV1Adapter(result)
    return result

  def _make_variant(self, dataset: dataset_ops.DatasetV2) -> tensor_lib.Tensor:
    functions = self.plan.functions.values()
    with ops.colocate_with(dataset._variant_tensor):
      return gen_vectorized_dataset_ops.optimize_dataset_v1000(
          dataset._variant_tensor,
          row_functions=[each.row for each in functions],
          block_functions=[each.block for each in functions],
          block_rows=[each.max_rows for each in functions],
          **dataset._flat_structure,
      )


# A rewrite does not refer to its dataset, so the two are freed together.
_rewrites: weakref.WeakKeyDictionary[Any, dict[bool, _Rewrite]] = (
    weakref.WeakKeyDictionary()
)


def _rewrite(dataset: dataset_ops.DatasetV2, exact: bool) -> _Rewrite:
  known = _rewrites.setdefault(plan_lib.unwrapped(dataset), {})
  if exact not in known:
    known[exact] = _Rewrite(plan_lib.make(dataset, exact))
  return known[exact]


class _VectorizedDataset(dataset_ops.UnaryUnchangedStructureDataset):
  """A `Dataset` that computes the elements of its input in blocks."""

  def __init__(
      self,
      input_dataset: dataset_ops.DatasetV2,
      variant_tensor: tensor_lib.Tensor,
      plan: plan_lib.Plan,
  ):
    """See `vectorize` for details."""
    self._plan = plan
    super().__init__(input_dataset, variant_tensor)
