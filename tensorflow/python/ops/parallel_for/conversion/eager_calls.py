# SPDX-License-Identifier: Apache-2.0
"""Wraps eager calls of pfor in functions, and keeps them for reuse."""

from collections.abc import Callable
import functools
from typing import Any
import weakref

from tensorflow.python.eager import context
from tensorflow.python.eager import def_function
from tensorflow.python.types import core
from tensorflow.python.util import nest

_SHAPES_KEPT = 16

# For each `tf.function` that was mapped, its vectorized forms.
_vectorized: weakref.WeakKeyDictionary = weakref.WeakKeyDictionary()


def function(f: Callable[..., Any], **options: Any) -> Any:
  """Returns a `tf.function` that does not warn of traces by its namesakes."""
  wrapper = def_function.function(f, **options)
  wrapper._omit_frequent_tracing_warning = True  # pylint: disable=protected-access
  return wrapper


def can_reuse(fn: Any) -> bool:
  """Whether `fn` is traced once anyway, so that its conversion can be kept."""
  return (
      context.executing_eagerly()
      and isinstance(fn, def_function.Function | core.ConcreteFunction)
      and not def_function.functions_run_eagerly()
  )


def call(
    vectorized_map: Callable[..., Any], fn: Any, elems: Any, *options: Any
) -> Any:
  """Returns `vectorized_map(fn, elems, *options)`, traced once for a shape."""
  if fn not in _vectorized:
    reference = weakref.ref(fn)

    @functools.lru_cache(_SHAPES_KEPT)
    def for_shapes(_: Any, *options: Any) -> Any:
      def vectorized(elems: Any) -> Any:
        return vectorized_map(reference(), elems, *options)

      return function(vectorized, autograph=False)

    _vectorized[fn] = for_shapes
  shapes = tuple(t.shape for t in nest.flatten(elems, expand_composites=True))
  return _vectorized[fn](shapes, *map(bool, options))(elems)
