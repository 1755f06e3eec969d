# SPDX-License-Identifier: Apache-2.0
"""The sources of random pipelines."""

from collections.abc import Callable
import functools
import pathlib
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import random_chain
from tensorflow.python.data.vectorized_testing.helpers import random_stages
from tensorflow.python.data.vectorized_testing.helpers import record_files
from tensorflow.python.data.vectorized_testing.helpers import shared_traces

Chain: TypeAlias = random_chain.Chain
Dataset: TypeAlias = tf.data.Dataset

_SIZES = (0, 1, 2, 7, 20, 33, 40, 64, 65, 100, 130, 300, 300, 700)
_READERS: dict[str, Callable[..., Dataset]] = {
    "records": tf.data.TFRecordDataset,
    "lines": tf.data.TextLineDataset,
    "fixed": functools.partial(
        tf.data.FixedLengthRecordDataset, record_bytes=3
    ),
}


def _columns(size: int) -> dict[str, Any]:
  n = np.arange(size) * 7 % 101
  text = tf.constant(n.astype(str).tolist(), tf.string)
  return {"n": n, "s": text, "v": np.stack([n, n % 5, n * n], 1)}


@functools.cache
def _file(directory: pathlib.Path, kind: str, size: int) -> str:
  """Returns a file of `size` numbers, of which a few are no numbers."""
  path = directory / f"{kind}_{size}"
  records = [b"%03d" % n if n % 41 != 40 else b"bad" for n in range(size)]
  if kind == "saved":
    Dataset.from_tensor_slices(_columns(size)).save(str(path))
  elif kind.endswith("records"):
    record_files.write(path, records)
    if kind == "cut_records":
      path.write_bytes(path.read_bytes()[:-2])
  else:
    end = {"lines": b"\n", "csv": b',"a,b"\n', "fixed": b""}[kind]
    path.write_bytes(b"".join(record + end for record in records))
  return str(path)


def _start(
    chain: Chain, words: str, build: Callable[[], Dataset], keys: str
) -> None:
  chain.add(words, lambda _: build())
  chain.keys = list(keys)


def _numbers(chain: Chain) -> None:
  size = chain.pick(*_SIZES)
  bounds = chain.pick((size,), (5, 3 * size, 3), (size, 0, -1))
  _start(chain, f"range{bounds}", lambda: Dataset.range(*bounds), "n")
  random_stages.add_map(chain)


def _endless(chain: Chain) -> None:
  if chain.chance(0.5):
    _start(chain, "counter(4, 3)", lambda: Dataset.counter(4, 3), "n")
  else:
    again = chain.has_state = chain.chance(0.5)
    words = f"random(5, rerandomize_each_iteration={again})"
    _start(chain, words, lambda: Dataset.random(5, again), "n")
  chain.call("take", chain.pick(*_SIZES))
  random_stages.add_map(chain)


def _slices(chain: Chain) -> None:
  size = chain.pick(*_SIZES)
  build = functools.partial(Dataset.from_tensor_slices, _columns(size))
  _start(chain, f"from_tensor_slices({size} rows)", build, "nsv")


def _tensors(chain: Chain) -> None:
  size = chain.pick(*_SIZES)
  build = functools.partial(Dataset.from_tensors, _columns(size))
  _start(chain, f"from_tensors({size} rows)", build, "nsv")
  chain.call("unbatch")


def _loaded(chain: Chain) -> None:
  size = chain.pick(7, 130)
  path = _file(chain.directory, "saved", size)
  _start(chain, f"load({size} rows)", lambda: Dataset.load(path), "nsv")
  chain.symbolic = False


def _generated(chain: Chain) -> None:
  size, spec = chain.pick(0, 7, 65), tf.TensorSpec([], tf.int64)
  build = functools.partial(
      Dataset.from_generator, lambda: range(size), output_signature=spec
  )
  _start(chain, f"from_generator(range({size}))", build, "n")
  chain.has_effects = True
  random_stages.add_map(chain)


def _files(chain: Chain, kind: str) -> tuple[str, list[str]]:
  """Returns some files, in words and as paths. One may be damaged or absent."""
  size = chain.pick(*_SIZES)
  paths = [_file(chain.directory, kind, n) for n in (size // 2, 0, size)]
  paths = paths[chain.pick(0, 0, 1, 2) :]
  if chain.chance(0.15):
    # A text or fixed-length reader never gets past a missing file.
    chain.fails_for_ever = kind != "records"
    bad = str(chain.directory / "missing")
    if kind == "records":
      bad = _file(chain.directory, "cut_records", 9)
    paths.insert(chain.pick(*range(len(paths) + 1)), bad)
  return str([pathlib.Path(path).name for path in paths]), paths


def _read(chain: Chain) -> None:
  kind, readers = chain.pick(*_READERS), chain.pick(None, None, None, 2)
  names, paths = _files(chain, kind)
  build = functools.partial(_READERS[kind], paths, num_parallel_reads=readers)
  _start(chain, f"read({names}, num_parallel_reads={readers})", build, "ns")
  chain.symbolic &= not readers and kind != "fixed"
  random_stages.add_map(chain)


def _read_and_map(kind: str, function: Any, path: tf.Tensor) -> Dataset:
  return _READERS[kind](path).map(function)


def _listed(chain: Chain) -> None:
  kind = chain.pick(*_READERS)
  paths = [_file(chain.directory, kind, n) for n in (0, 20, 65, 100)]
  shuffle = chain.has_state = chain.chance(0.5)
  words = f"list_files({kind} of 0, 20, 65 and 100, {shuffle}, seed=2)"
  _start(chain, words, lambda: Dataset.list_files(paths, shuffle, 2), "ns")
  words, function = random_stages.draw_function(chain, chain.pooled_random())
  inner = shared_traces.bound(_read_and_map, kind, function)
  args = chain.pick(1, 2, 3), chain.pick(1, 4), chain.pick(None, 1)
  chain.add(
      f"interleave(read.map({words}), *{args})",
      lambda dataset: dataset.interleave(inner, *args),
  )
  chain.symbolic &= not args[-1] and kind != "fixed"


def _named(n: tf.Tensor, s: tf.Tensor) -> dict[str, tf.Tensor]:
  return {"n": n, "s": s}


def _csv(chain: Chain) -> None:
  names, paths = _files(chain, "csv")
  types = [tf.int64, tf.string]
  build = functools.partial(tf.data.experimental.CsvDataset, paths, types)
  _start(chain, f"CsvDataset({names})", build, "ns")
  chain.map(_named)
  chain.symbolic = False


SOURCES = {
    _numbers: 4.0,
    _endless: 1.0,
    _slices: 7.0,
    _tensors: 1.0,
    _loaded: 0.3,
    _generated: 0.4,
    _read: 4.0,
    _listed: 1.0,
    _csv: 1.0,
}
