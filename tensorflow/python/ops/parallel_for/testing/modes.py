# SPDX-License-Identifier: Apache-2.0
"""The ways to run a random program. It also runs on stock TensorFlow."""

from collections.abc import Callable, Iterator
import contextlib
import functools
from typing import Any

import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for.testing import programs

Inputs = programs.Inputs
Program = programs.Program
v1 = tf.compat.v1

# Those that are quick come more often.
MODES = ["eager", "known", "unknown", "tf1"] * 4
MODES += ["xla", "xla_unknown", "saved", "memory"]


def case(seed: int, mode: str) -> tuple[Program, Inputs]:
  is_compiled = mode.startswith("xla")
  in_python = not is_compiled and mode not in ("saved", "memory")
  return (
      programs.draw(seed, is_compiled, in_python),
      programs.inputs_for(seed, mode == "memory"),
  )


def _vectorized(program: Program, inputs: Inputs) -> tf.Tensor:
  @tf.autograph.experimental.do_not_convert
  def one_row(row: Any) -> tf.Tensor:
    return program(inputs._replace(x=row[0], k=row[1]))

  return tf.vectorized_map(one_row, (inputs.x, inputs.k), warn=False)


def _looped(program: Program, inputs: Inputs) -> tf.Tensor:
  rows = zip(tf.unstack(inputs.x), tf.unstack(inputs.k))
  return tf.stack([program(inputs._replace(x=x, k=k)) for x, k in rows])


def _derivatives(
    mapped: Callable[..., tf.Tensor], program: Program, *arguments: Any
) -> list[tf.Tensor]:
  """Returns the results, then each order of gradients of the float inputs."""
  inputs = Inputs(*map(tf.convert_to_tensor, arguments))
  sources = [inputs.x, inputs.w, inputs.table]
  found: list[tf.Tensor] = []

  def up_to(order: int) -> list[tf.Tensor]:
    def loss() -> tf.Tensor:
      return tf.add_n([tf.reduce_sum(tf.sin(t)) for t in up_to(order - 1)])

    if order:
      results = programs.gradients(loss, sources)
    else:
      results = [mapped(program, inputs)]
    found.extend(results)
    return results

  up_to(program.order)
  return found


def expected(seed: int, mode: str) -> list[np.ndarray]:
  """Returns what a plain loop gives."""
  program, inputs = case(seed, mode)
  return [t.numpy() for t in _derivatives(_looped, program, *inputs)]


def _specs(inputs: Inputs, unknown: int) -> list[tf.TensorSpec]:
  """Hides the number of rows if `unknown` is 1, and every size if it is 2."""
  specs = []
  for name, t in inputs._asdict().items():
    shape = list(t.shape)
    hidden = len(shape) if unknown == 2 else unknown * (name in ("x", "k"))
    specs.append(tf.TensorSpec([None] * hidden + shape[hidden:], t.dtype))
  return specs


def _function(
    program: Program, specs: list[tf.TensorSpec], jit_compile: bool = False
) -> Any:
  return tf.function(
      lambda *arguments: _derivatives(_vectorized, program, *arguments),
      input_signature=specs,
      autograph=False,
      jit_compile=jit_compile,
  )


@contextlib.contextmanager
def _tf1(control_flow: bool) -> Iterator[None]:
  with contextlib.ExitStack() as stack:
    stack.callback(v1.enable_v2_tensorshape)
    stack.callback(v1.enable_tensor_equality)
    stack.callback(v1.enable_control_flow_v2)
    v1.disable_v2_tensorshape()
    v1.disable_tensor_equality()
    if control_flow:
      v1.disable_control_flow_v2()
    with tf.Graph().as_default():
      yield


def actual(seed: int, mode: str) -> list[np.ndarray]:
  """Returns what `tf.vectorized_map` gives, in any mode but "saved"."""
  program, inputs = case(seed, mode)
  coin = np.random.default_rng(seed).integers
  if mode == "tf1":
    with _tf1(control_flow=bool(coin(2))), v1.Session() as session:
      specs = _specs(inputs, coin(3))
      fed = [v1.placeholder(spec.dtype, spec.shape) for spec in specs]
      results = _derivatives(_vectorized, program, *fed)
      return session.run(results, dict(zip(fed, inputs)))
  run: Any = functools.partial(_derivatives, _vectorized, program)
  if mode != "eager":
    unknown = 1 + coin(2) if mode.endswith("unknown") else 0
    run = _function(program, _specs(inputs, unknown), mode.startswith("xla"))
  return [t.numpy() for t in run(*inputs)]


def save(seed: int, directory: str) -> None:
  """Saves the results alone. Their gradients are taken after loading."""
  program, inputs = case(seed, "saved")
  module = tf.Module()
  module.f = _function(Program(program.steps, 0), _specs(inputs, seed % 3))
  tf.saved_model.save(module, directory)


def load_and_run(seed: int, directory: str) -> list[np.ndarray]:
  program, inputs = case(seed, "saved")
  module = tf.saved_model.load(directory)
  results = _derivatives(lambda _, x: module.f(*x)[0], program, *inputs)
  return [t.numpy() for t in results]


def peak_bytes(seed: int) -> tuple[list[np.ndarray], int]:
  """Returns the results of a large case, and the most memory that it held."""
  program, inputs = case(seed, "memory")
  run = _function(program, _specs(inputs, seed % 2))
  tensors = list(map(tf.constant, inputs))
  run(*tensors)
  tf.config.experimental.reset_memory_stats("CPU:0")
  before = tf.config.experimental.get_memory_info("CPU:0")["current"]
  results = [t.numpy() for t in run(*tensors)]
  peak = tf.config.experimental.get_memory_info("CPU:0")["peak"] - before
  return results, peak + sum(t.nbytes for t in inputs)


def configure() -> None:
  """Runs one op at a time, so that the peak of memory is the same each time."""
  tf.config.threading.set_inter_op_parallelism_threads(1)
  tf.config.threading.set_intra_op_parallelism_threads(1)
  tf.get_logger().setLevel("ERROR")
  tf.debugging.disable_traceback_filtering()
