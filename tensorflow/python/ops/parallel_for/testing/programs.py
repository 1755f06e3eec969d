# SPDX-License-Identifier: Apache-2.0
"""Draws functions of one row from a seed. It also runs on stock TensorFlow.

A program is a few steps, each of which makes a vector of two earlier ones. Some
of those belong to the row and some are shared. Branches and counts depend on
integers alone, so rounding cannot change the way that a row takes.
"""

from collections.abc import Callable
import dataclasses
import random
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

Tensor = tf.Tensor


class Inputs(NamedTuple):
  """`x` and `k` have a row for each call. The others are shared."""

  x: Any
  k: Any
  w: Any
  table: Any
  n: Any


class _Operands(NamedTuple):
  """Two vectors, an integer from 0 to 2, a matrix, and an inner program."""

  a: Tensor
  b: Tensor
  i: Tensor
  table: Tensor
  inner: Callable[[Tensor], Tensor]


def _with_gradient(
    forward: Callable[..., Any], backward: Callable[..., Any], *args: Tensor
) -> Tensor:
  @tf.custom_gradient
  def function(*args: Tensor) -> Any:
    y = tf.identity(forward(*args))
    return y, lambda dy: backward(dy, y, *args)

  return function(*args)


def _in_python(call: Callable[..., Any], f: Any, *args: Tensor) -> Tensor:
  if call is tf.py_function and tf.executing_eagerly():
    return f(*args)  # An eager py_function has its gradient only once.
  return tf.reshape(call(f, args, tf.float32), tf.shape(args[0]))


def _after(first: Tensor, t: Tensor) -> Tensor:
  with tf.control_dependencies([first]):
    return t * 0.9


def _loop(o: _Operands) -> Tensor:
  def body(trip: Tensor, state: Tensor) -> Any:
    return trip + 1, tf.ensure_shape(o.inner(state), state.shape)

  return tf.while_loop(
      lambda trip, _: trip < o.i, body, (0, o.a), maximum_iterations=2
  )[1]


def _call(o: _Operands) -> Tensor:
  if tf.executing_eagerly():
    return o.inner(o.a)
  return tf.function(o.inner, autograph=False)(o.a)


def gradients(loss: Callable[[], Tensor], sources: list[Tensor]) -> Any:
  """Returns the dense gradients of `loss()`."""
  if tf.compat.v1.control_flow_v2_enabled():
    with tf.GradientTape() as tape:
      tape.watch(sources)
      target = loss()
    found = tape.gradient(target, sources)
  else:  # A tape does not see through TensorFlow 1's control flow.
    found = tf.gradients(loss(), sources)
  return [
      tf.zeros_like(x) if g is None else tf.convert_to_tensor(g)
      for x, g in zip(sources, found)
  ]


def _derivative(o: _Operands) -> Tensor:
  a = tf.identity(o.a)
  return gradients(lambda: tf.sin(o.inner(a)), [a])[0]


_MATH = {
    "product": lambda o: tf.sin(o.a) * o.b,
    "sum": lambda o: tf.tanh(o.a + o.b[::-1]),
    "softmax": lambda o: tf.nn.softmax(o.a) - o.b,
    "centered": lambda o: o.a - tf.reduce_mean(o.a * o.b),
    "matvec": lambda o: o.b * tf.reduce_mean(tf.linalg.matvec(o.table, o.a)),
    "where": lambda o: tf.where(o.i > 0, o.a, -o.b),
    "silu": lambda o: tf.nn.silu(o.a),
    "stopped": lambda o: o.a * tf.stop_gradient(o.b),
    "element": lambda o: o.a * o.b[o.i],
    "cell": lambda o: o.a * o.table[o.i, 1],
    "row": lambda o: o.a * o.table[-o.i],
    "gather": lambda o: o.a * tf.gather(o.table, o.i),
    "window": lambda o: o.a * tf.reduce_sum(
        tf.slice(o.table, [o.i, 1], [2, 2])
    ),
    "roll": lambda o: tf.roll(o.a, o.i, 0),
    "no_converter": lambda o: o.a * tf.reverse_sequence(
        o.b[None], tf.reshape(o.i + 1, [1]), seq_axis=1
    )[0],
    "after": lambda o: _after(o.a, o.b),
    "reversed": lambda o: _with_gradient(tf.sin, lambda dy, *_: -dy, o.a),
    "squashed": lambda o: _with_gradient(
        tf.sin, lambda dy, *_: tf.tanh(dy), o.a
    ),
    "closure": lambda o: _with_gradient(
        tf.cos, lambda dy, y, a: dy * y + dy * a * o.b, o.a
    ),
    "two_arguments": lambda o: _with_gradient(
        tf.multiply, lambda dy, y, a, b: (dy * b * 2, tf.sin(dy) * a), o.a, o.b
    ),
    "pass_through": lambda o: tf.grad_pass_through(tf.tanh)(o.a) * o.b,
}  # fmt: skip
# XLA needs static sizes.
_VARYING = {
    "prefix": lambda o: o.a * tf.reduce_sum(tf.sin(o.b[: o.i + 1])),
}
# These can be neither compiled nor saved.
_PYTHON = {
    "py_function": lambda o: _in_python(
        tf.py_function, lambda a, b: tf.sin(a) * b, o.a, o.b
    ),
}
# It has no second derivative.
_NUMPY = {
    "numpy_function": lambda o: _with_gradient(
        lambda a: _in_python(tf.numpy_function, np.sin, a),
        lambda dy, y, a: dy * _in_python(tf.numpy_function, np.cos, a),
        o.a,
    ),
}
_NESTING = {
    "call": _call,
    "cond": lambda o: tf.cond(o.i > 0, lambda: o.inner(o.a), lambda: o.b * 2),
    "case": lambda o: tf.switch_case(
        o.i, [lambda: -o.b, lambda: o.inner(o.a)]
    ),
    "loop": _loop,
    "derivative": _derivative,
}  # fmt: skip
_STEPS = _MATH | _VARYING | _PYTHON | _NUMPY | _NESTING


class _Step(NamedTuple):
  """A kind of step, and how far back its operands were made."""

  kind: str
  a: int
  b: int
  by_row: bool
  inner: tuple[Any, ...]

  def __repr__(self) -> str:
    inner = list(self.inner) or ""
    return f"{self.kind}({self.a}, {self.b}, {'nk'[self.by_row]}){inner}"


@dataclasses.dataclass(frozen=True)
class Program:
  """A function of one row, and how many derivatives to take of it."""

  steps: tuple[_Step, ...]
  order: int

  def __call__(self, inputs: Inputs) -> Tensor:
    """Returns the result for `inputs`, whose `x` and `k` are one row."""
    return _run(self.steps, [inputs.w, inputs.x], inputs)


def _run(steps: Any, values: list[Tensor], inputs: Inputs) -> Tensor:
  for step in steps:
    a, b = (values[-1 - back % len(values)] for back in (step.a, step.b))

    def inner(t: Tensor, step: Any = step, outer: Any = values) -> Tensor:
      return _run(step.inner, [*outer, t], inputs)

    i = inputs.k if step.by_row else inputs.n
    operands = _Operands(a, b, i, inputs.table, inner)
    values = [*values, _STEPS[step.kind](operands)]
  return values[-1]


def draw(seed: int, static: bool, in_python: bool) -> Program:
  """Returns the program of `seed`.

  Args:
    seed: Any integer.
    static: Whether no shape may depend on a row's values.
    in_python: Whether the program may call Python functions.
  """
  rng = random.Random(seed)
  order = rng.choices([0, 1, 2], [4, 5, 1])[0]
  plain = [*_MATH, *(() if static else _VARYING)]
  plain += _PYTHON if in_python else ()

  def steps(count: int, depth: int, derivatives: int) -> tuple[_Step, ...]:
    drawn = []
    for _ in range(count):
      # Control flow is slow to trace, and more so for each derivative.
      nests = depth < 2 and rng.random() < 0.25 / 2.5**derivatives
      numpy = _NUMPY if in_python and derivatives < 2 else ()
      kind = rng.choice(list(_NESTING) if nests else [*plain, *numpy])
      inner = ()
      if nests:
        more = derivatives + (kind == "derivative")
        inner = steps(rng.randint(1, 2), depth + 1, more)
      a, b = rng.choice([0, 0, 0, 1, 2]), rng.randrange(4)
      drawn.append(_Step(kind, a, b, rng.random() < 0.7, inner))
    return tuple(drawn)

  return Program(steps(rng.choice([1, 2, 2, 3]), 0, order), order)


def inputs_for(seed: int, is_large: bool) -> Inputs:
  """Returns arrays. Large ones make a needless copy show in the memory used."""
  rng = np.random.default_rng(seed)
  rows, width, height = (int(rng.choice([1, 2, 5])), 4, 5)
  if is_large:
    rows, width, height = 32, 512, 256

  def floats(*shape: int) -> np.ndarray:
    return rng.uniform(-1, 1, shape).astype(np.float32)

  return Inputs(
      floats(rows, width),
      rng.integers(0, 3, rows, np.int32),
      floats(width),
      floats(height, width),
      np.int32(rng.integers(0, 3)),
  )
