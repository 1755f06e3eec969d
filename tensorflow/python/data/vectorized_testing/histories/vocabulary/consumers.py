# SPDX-License-Identifier: Apache-2.0
"""The ways in which a history consumes a dataset, and notes what it sees."""

from collections.abc import Callable, Iterable, Iterator
import functools
import hashlib
import re
import signal
import sys
from typing import Any

import numpy as np
import tensorflow as tf

END = "the end"
STOPPED = "stopped by"


class UnfinishedError(Exception):
  """Ends a history whose next iterator would race with this one on stock."""


def vectorize(dataset: Any) -> Any:
  if not hasattr(tf.data.experimental, "vectorize"):
    return dataset
  return tf.data.experimental.vectorize(dataset)


def configured(dataset: Any, symbolic: bool = False, threads: int = 0) -> Any:
  options = tf.data.Options()
  options.experimental_symbolic_checkpoint = symbolic
  if threads:
    options.threading.private_threadpool_size = threads
  return dataset.with_options(options)


def failure(kind: str, message: str) -> str:
  """Returns an error's type, with the op of a function that it names."""
  # Stock's message ends at a zero byte that it quotes, before the op.
  nodes = re.findall(r"\{\{node ([^}]+)\}\}", message.partition("\0")[0])
  if nodes and not nodes[0].startswith("IteratorGetNext"):
    return f"{kind} in {nodes[0]}"
  return kind


def outcome(function: Callable[..., Any], *args: Any) -> str:
  """Returns a `failure`, or the first values and a digest of all bits."""
  try:
    element = function(*args)
  except (StopIteration, tf.errors.OutOfRangeError):
    return END
  except tf.errors.OpError as error:
    return failure(type(error).__name__, error.message)
  except UnicodeDecodeError as error:  # The message quotes damaged bytes.
    message = error.object.decode(errors="replace")
    return failure("InvalidArgumentError", message)
  words, digest = [], hashlib.sha256()
  for tensor in tf.nest.flatten(element, expand_composites=True):
    array = np.asarray(tensor.numpy(), tensor.dtype.as_numpy_dtype)
    flat = array.ravel()
    words.append(f"{tensor.dtype.name}{array.shape} {flat[:3].tolist()!r:.40}")
    is_text = array.dtype == object
    digest.update(repr(flat.tolist()).encode() if is_text else flat.tobytes())
  return f"{', '.join(words)} #{digest.hexdigest()[:16]}"


def until_end(outcomes: Iterator[str], most: int) -> list[str]:
  seen: list[str] = []
  while len(seen) < most and END not in seen[-1:]:
    seen.append(next(outcomes))
  return seen


def in_function(function: Callable[..., Any], *args: Any) -> Any:
  return tf.function(lambda *xs: function(*xs), autograph=False)(*args)


class Reader:
  """An iterator that goes on after errors."""

  def __init__(self, dataset: Any, saved: Any = None, start: Any = iter):
    self._dataset, self.iterator = dataset, start(dataset)
    if saved is not None:
      self.restore(saved)

  def read(self, count: int, traced: bool = False) -> list[str]:
    def advance() -> Any:
      return next(self.iterator)

    function = tf.function(advance, autograph=False) if traced else advance
    return until_end(iter(lambda: outcome(function), None), count)

  def save(self) -> Any:
    policy = self._dataset.options().experimental_external_state_policy
    policy = policy or tf.data.experimental.ExternalStatePolicy.FAIL
    state = tf.raw_ops.SerializeIterator(
        resource_handle=self.iterator._iterator_resource,
        external_state_policy=policy.value,
    )
    return tf.io.serialize_tensor(state).numpy()

  def restore(self, saved: Any) -> None:
    state = tf.io.parse_tensor(saved, tf.variant)
    self.iterator._restore_from_tensors({"_STATE": state})


def is_error(seen: str) -> bool:
  return seen.partition(" ")[0].endswith("Error")


def is_element(seen: str) -> bool:
  return seen != END and not is_error(seen)


def stop_unless_ended(seen: list[str]) -> None:
  if seen[-1] != END:
    raise UnfinishedError()


def reduced_in_function(dataset: Any, count: int) -> str:
  def mix(state: tf.Tensor, element: Any) -> tf.Tensor:
    parts = [state, *tf.nest.flatten(element, expand_composites=True)]
    joined = tf.strings.join([tf.io.serialize_tensor(part) for part in parts])
    return tf.strings.to_hash_bucket_fast(joined, 2**62)

  return outcome(
      in_function, lambda ds: ds.take(count).reduce(np.int64(0), mix), dataset
  )


def distributed(dataset: Any) -> Any:
  strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
  # Stock may hang after an error.
  return iter(strategy.experimental_distribute_dataset(dataset.ignore_errors()))


@functools.cache
def servers() -> tuple[Any, Any]:
  service = tf.data.experimental.service
  dispatcher = service.DispatchServer()
  address = dispatcher.target.removeprefix("grpc://")
  return dispatcher, service.WorkerServer(service.WorkerConfig(address))


def served(dataset: Any, sharding: str) -> Any:
  service = tf.data.experimental.service
  through_service = service.distribute(
      service.ShardingPolicy[sharding],
      servers()[0].target,
      max_outstanding_requests=1,
  )
  # An error may overtake the rows before it.
  return iter(dataset.ignore_errors().apply(through_service))


def set_up(threads: int = 0) -> None:
  """Prepares a process in which TensorFlow has not run yet."""
  signal.signal(signal.SIGINT, signal.default_int_handler)
  signal.signal(signal.SIGUSR1, lambda *_: sys.exit(1))
  signal.signal(signal.SIGUSR2, lambda *_: None)
  tf.config.threading.set_inter_op_parallelism_threads(threads)
  tf.config.set_logical_device_configuration(
      tf.config.list_physical_devices("CPU")[0],
      [tf.config.LogicalDeviceConfiguration()] * 2,
  )


@tf.autograph.experimental.do_not_convert
def live(
    lives: Iterable[Any], saved: Any, seen: list[str]
) -> tuple[list[str], Any]:
  """Returns what was seen, and the checkpoints unless the history is over."""
  try:
    for life in lives:
      life(seen, saved)
  except (tf.errors.OpError, UnfinishedError) as error:
    return [*seen, f"{STOPPED} {type(error).__name__}"], None
  return seen, saved
