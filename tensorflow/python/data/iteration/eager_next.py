# SPDX-License-Identifier: Apache-2.0
"""Takes the repeated work out of `next()` on an eager iterator."""

from collections.abc import Callable, Iterator, Sequence
import itertools
import operator
from typing import Any

from tensorflow.python.data.util import structure
from tensorflow.python.eager import context
from tensorflow.python.framework import tensor as tensor_lib

Packer = Callable[[Sequence[tensor_lib.Tensor]], Any]


def is_plain() -> bool:
  """Whether ops run at once and in this process.

  Otherwise the error that ends an iteration would stay in the thread's
  executor, so the op needs an executor of its own.
  """
  ctx = context.context()
  return (
      ctx.executing_eagerly()
      and ctx._server_def is None
      and ctx._collective_ops_server_def is None
      and not ctx.is_async()
  )


def packer(element_spec: Any) -> Packer:
  """Returns `structure.from_compatible_tensor_list` for one `element_spec`.

  It does not check the shapes of dense tensors, as `IteratorGetNext` has.
  """
  return _packer(element_spec, itertools.count())


def _packer(spec: Any, positions: Iterator[int]) -> Packer:
  if type(spec) is tensor_lib.TensorSpec:
    return operator.itemgetter(next(positions))
  if type(spec) is tuple:
    items = [_packer(item, positions) for item in spec]
    return lambda flat: tuple([item(flat) for item in items])
  if type(spec) is dict:
    by_key = {key: _packer(spec[key], positions) for key in sorted(spec)}
    fields = [(key, by_key[key]) for key in spec]
    return lambda flat: {key: field(flat) for key, field in fields}
  own = [next(positions) for _ in structure.get_flat_tensor_specs(spec)]
  return lambda flat: structure.from_compatible_tensor_list(
      spec, [flat[position] for position in own]
  )
