# SPDX-License-Identifier: Apache-2.0
"""The sources of random pipelines."""

from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  function_stages,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  slicing_stages,
)

Chain: TypeAlias = chain_lib.Chain

_SIZES = (0, 1, 2, 7, 7, 20, 20, 33, 33, 40, 64, 65, 100, 130, 300)
_READERS = {
    "lines": "tf.data.TextLineDataset({}",
    "records": "tf.data.TFRecordDataset({}",
    "examples": "tf.data.TFRecordDataset({}",
    "fixed": "tf.data.FixedLengthRecordDataset({}, 3",
}


def _start(chain: Chain, call: str, bare: str = "") -> None:
  """Starts with a method of `Dataset` that gives `columns`, or else `bare`."""
  chain.add(f"tf.data.Dataset.{call}")
  chain.keys, chain.bare = ["n", "s", "v"], bare


def _size(chain: Chain) -> int:
  chain.rows = chain.pick(*_SIZES)
  return chain.rows


def _numbers(chain: Chain) -> None:
  size = _size(chain)
  bounds = chain.pick(f"{size}", f"5, {3 * size}, 3", f"{size}, 0, -1")
  _start(chain, f"range({bounds})", "n")
  function_stages.add_map(chain)


def _endless(chain: Chain) -> None:
  source = chain.pick(
      "range(2**62)", "counter(4, 3)", "random(5)", "random(5, True)"
  )
  _start(chain, source, "n")
  chain.has_state, chain.endless = "True" in source, True
  function_stages.add_map(chain)


def _drying_up(chain: Chain) -> None:
  """Starts with an input that gives some rows, and then seeks for ever."""
  if not chain.sequential:
    return _endless(chain)
  size = chain.pick(1, 3, 5, 12)
  _start(chain, "range(2**62)", "n")
  if chain.chance(0.5):
    rows = f"tf.data.Dataset.range(tf.maximum({size} - n, 0))"
    chain.call("flat_map", f"lambda n: {rows}")
    chain.supply = size * (size + 1) // 2
  else:
    chain.call("filter", f"lambda n: n < {size * size}")
    chain.supply = size * size
  chain.endless, chain.rows = True, 0
  function_stages.add_map(chain)


def _slices(chain: Chain) -> None:
  _start(chain, f"from_tensor_slices(columns({_size(chain)}))")
  if chain.chance(0.6):
    function_stages.add_map(chain)


def _shuffled_slices(chain: Chain) -> None:
  _start(chain, f"from_tensor_slices(columns({_size(chain)}))")
  slicing_stages.add_shuffle(chain)
  function_stages.add_map(chain)


def _globally_shuffled(chain: Chain) -> None:
  _start(chain, f"range({chain.pick(*_SIZES[1:])})", "n")
  chain.has_state = chain.chance(0.5)
  chain.add(f"globally_shuffled(ds, {chain.has_state})")
  function_stages.add_map(chain)


def _tensors(chain: Chain) -> None:
  _start(chain, f"from_tensors(columns({_size(chain)}))")
  if chain.chance(0.3):
    chain.call("repeat", 2)
  chain.call("unbatch")


def _loaded(chain: Chain) -> None:
  _start(chain, f"load(stored(columns, {chain.pick(7, 130)}))")
  chain.rows = 0
  chain.note_symbolic_is_refused()


def _cached_in_a_file(chain: Chain) -> None:
  chain.add(f"cached({chain.pick(7, 130)})")
  chain.keys, chain.rows = ["n", "v"], 0
  chain.symbolic = 0  # Stock may write one all the same, and cannot restore it.


def _generated(chain: Chain) -> None:
  rows = f"{chain.pick('range', 'threads_noted')}({chain.pick(0, 7, 65)})"
  spec = "tf.TensorSpec([], tf.int64)"
  _start(chain, f"from_generator(lambda: {rows}, output_signature={spec})", "n")
  chain.has_outside_state, chain.can_be_saved = True, False
  chain.rows = 0
  function_stages.add_map(chain)


def _refilled(chain: Chain) -> None:
  """Starts with a generator that refills an array, which stock uses at once."""
  rows = f"map(refiller(), range({chain.pick(7, 33, 65)}))"
  spec = "output_signature=tf.TensorSpec([5])"
  _start(chain, f"from_generator(lambda: {rows}, {spec})")
  # Stock does not parallelize a function that draws.
  draw = "" if chain.sequential else " + dice(2)"
  chain.map(f'lambda f: {{"n": tf.cast(f[0], tf.int64){draw}, "f": f * 2}}')
  if draw:
    function_stages.note_draws(chain)
  chain.keys, chain.rows = ["f", "n"], 0
  chain.has_outside_state, chain.can_be_saved = True, False


def _only_errors(chain: Chain) -> None:
  """Starts with an endless `repeat` of rows that all fail."""
  _start(chain, f"range({chain.pick(1, 3, 7)})")
  chain.map('lambda n: {"n": 1 // (n // 9)}')
  chain.keys, chain.rows = ["n"], 0
  if chain.chance(0.6):
    chain.call("shuffle", chain.pick(1, 5), "seed=3")
    chain.has_state = chain.shuffles = True
  chain.call("repeat")
  chain.note_opening_late()
  chain.endless = chain.fails_for_ever = True


def _store_faults(chain: Chain, kind: str, compression: str) -> str:
  """Returns arguments under which reads of `{path}` are short, or fail."""
  faults = f"most_bytes={chain.pick(0, 5, 64, 100)}"
  fails, byte = chain.chance(0.6), chain.pick(0, 10, 24, 64, 100)
  place = f"{byte}"
  if kind == "csv":
    # If the read of a header fails, stock goes on to give the header as a row.
    fails &= not (chain.has_header and (compression or byte <= 10))
    place = "0" if compression else f"within_a_csv_row({{path}}, {byte})"
  if not fails:
    return faults
  chain.can_be_saved = False  # A restore opens the file, which fails again.
  chain.fails_for_ever |= kind not in ("records", "examples")
  return f"{faults}, failing_byte={place}"


def _files(chain: Chain, kind: str, remote: bool = False) -> tuple[str, str]:
  """Returns files, of which one may be bad, and the arguments to read them."""
  size, compression = _size(chain), chain.pick("", "", "GZIP", "ZLIB")
  sizes = [size, 0, size // 2][: chain.pick(1, 2, 3, 3)]
  paths = [f"written({kind!r}, {n}, {compression!r})" for n in sizes]
  if chain.chance(0.15):
    cut = f"written({kind!r}, 9, {compression!r}, cut=True)"
    bad = chain.pick('os.path.join(folder(), "missing")', cut)
    # Only a reader of records gets past a bad file, and only if it opens.
    chain.fails_for_ever = bad != cut or kind not in ("records", "examples")
    paths.insert(chain.pick(*range(len(paths) + 1)), bad)
  if remote:
    faults = _store_faults(chain, kind, compression)
    paths = [f"url({path}, {faults.format(path=path)})" for path in paths]
  arguments = f", compression_type={compression!r}" * bool(compression)
  arguments += ", buffer_size=64" * chain.chance(0.2)
  if kind in ("fixed", "csv"):
    chain.note_symbolic_is_refused()
  return f"[{', '.join(paths)}]", arguments


def _read(chain: Chain, remote: bool = False) -> None:
  kind = chain.pick(*_READERS)
  paths, arguments = _files(chain, kind, remote)
  if chain.chance(0.25) and not chain.sequential:
    arguments += ", num_parallel_reads=2"
    chain.symbolic = 0
  chain.add(f"{_READERS[kind].format(paths)}{arguments})")
  chain.bare = "e" if kind == "examples" else "s"
  if chain.chance(0.15):
    chain.add(chain.pick("ds.skip(3)", "ds.shard(2, 1)"))
  function_stages.add_map(chain)


def _indexed(chain: Chain) -> None:
  """Starts with sound files, since an index changes what damage costs."""
  kind, size = chain.pick("records", "examples"), _size(chain)
  sizes = [size, 0, size // 2][: chain.pick(1, 2, 3, 3)]
  paths = ", ".join(f"written({kind!r}, {n}, '')" for n in sizes)
  chain.add(f"indexed([{paths}], {chain.pick(None, None, 0, 64)})")
  chain.bare = "e" if kind == "examples" else "s"
  if chain.chance(0.65):
    slicing_stages.add_shuffle(chain)
  elif chain.chance(0.5):
    chain.add(chain.pick("ds.skip(3)", "ds.shard(2, 1)"))
  function_stages.add_map(chain)


def _lines_in_one_reader(chain: Chain) -> None:
  """Starts with a reader that stays open, as no `flat_map` is around it."""
  paths = [f'written("lines", {n}, "")' for n in (chain.pick(20, 130), 0, 7)]
  reader = (
      f"tf.raw_ops.TextLineDataset(filenames=[{', '.join(paths)}],"
      f" compression_type='', buffer_size={chain.pick(0, 64)})"
  )
  spec = "tf.TensorSpec([], tf.string)"
  chain.add(f"tf.data.experimental.from_variant({reader}, {spec})")
  chain.bare = "s"
  function_stages.add_map(chain)


def _listed(chain: Chain) -> None:
  kind = chain.pick(*_READERS)
  paths, arguments = _files(chain, kind)
  chain.has_state = chain.chance(0.5)
  source = f"list_files({paths}, {chain.has_state}, seed=2)"
  _start(chain, source, "e" if kind == "examples" else "s")
  rows = f"{_READERS[kind].format('path')}{arguments})"
  inner = f"lambda path: {rows}.map({function_stages.draw_function(chain)})"
  calls = chain.parallelism() and 1
  chain.call("interleave", inner, chain.pick(1, 2, 3), chain.pick(1, 4), calls)
  if calls:
    chain.symbolic = 0


def _csv(chain: Chain, remote: bool = False) -> None:
  chain.has_header = chain.chance(0.3)
  paths, arguments = _files(chain, "csv", remote)
  arguments += ", header=True" * chain.has_header
  types = '[tf.int64, tf.constant(["none"])]'
  chain.add(f"tf.data.experimental.CsvDataset({paths}, {types}{arguments})")
  chain.map('lambda n, s: {"n": n, "s": s}')
  chain.keys = ["n", "s"]


def _read_remotely(chain: Chain) -> None:
  _read(chain, remote=True)


def _csv_remotely(chain: Chain) -> None:
  _csv(chain, remote=True)


SOURCES = {
    _numbers: 5.0,
    _endless: 1.0,
    _drying_up: 2.2,
    _slices: 5.0,
    _shuffled_slices: 1.0,
    _globally_shuffled: 0.3,
    _tensors: 0.8,
    _loaded: 0.3,
    _cached_in_a_file: 0.3,
    _generated: 0.4,
    _read: 4.0,
    _indexed: 1.2,
    _lines_in_one_reader: 0.3,
    _listed: 1.0,
    _csv: 1.0,
    _refilled: 0.2,
    _only_errors: 0.1,
    _read_remotely: 0.8,
    _csv_remotely: 0.3,
}
SIMPLEST = _numbers
