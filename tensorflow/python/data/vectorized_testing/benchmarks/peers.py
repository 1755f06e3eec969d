# SPDX-License-Identifier: Apache-2.0
"""Other libraries' programs, and the environments that they run in.

Those environments have no TensorFlow, so this file must not import it.
"""

from collections.abc import Iterator
import pathlib
import pickle
import subprocess
import venv

import numpy as np

from . import worker

ARRAY_RECORD = "array-record"
DEFLATE = "deflate"
NUMPY = "numpy"
OPENCV = "opencv"
POLARS = "polars"
SCIPY = "scipy"

_NUMPY = "numpy==2.4.6"

_PACKAGES = {
    ARRAY_RECORD: ["array-record==0.10.0", _NUMPY],
    DEFLATE: ["deflate==0.9.0", _NUMPY],
    NUMPY: [_NUMPY],
    OPENCV: ["opencv-python-headless==5.1.0.95", "simplejpeg==1.9.0", _NUMPY],
    POLARS: ["polars==2.2.0", _NUMPY],
    SCIPY: ["scipy==1.17.1", _NUMPY],
}


def install(directory: pathlib.Path) -> dict[str, worker.Python]:
  """Gives each peer an environment in `directory`; returns the interpreters."""
  pythons = {}
  for name, packages in _PACKAGES.items():
    print(f"Installing {name}", flush=True)
    pythons[name] = worker.Python(str(directory / name / "bin" / "python"))
    venv.create(directory / name, symlinks=True, with_pip=True)
    pip = [pythons[name].executable, "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, *packages], check=True)
  return pythons


def save_records(data: pathlib.Path, name: str, records: list[bytes]) -> None:
  (data / f"{name}.pickle").write_bytes(pickle.dumps(records))


def _load_records(data: pathlib.Path, name: str) -> list[bytes]:
  return pickle.loads((data / f"{name}.pickle").read_bytes())


class ArrayRecordBatches:
  """The saved records `name`, read from an uncompressed ArrayRecord file."""

  def __init__(self, name: str, batch_size: int, data: pathlib.Path) -> None:
    from array_record.python import array_record_module

    self._module = array_record_module
    self._path = str(data / f"{name}.array_record")
    self._batch_size = batch_size
    writer = self._module.ArrayRecordWriter(
        self._path, f"uncompressed,group_size:{batch_size}"
    )
    for record in _load_records(data, name):
      writer.write(record)
    writer.close()

  def __iter__(self) -> Iterator[list[bytes]]:
    reader = self._module.ArrayRecordReader(self._path)
    count = reader.num_records()
    for start in range(0, count, self._batch_size):
      yield reader.read(start, min(start + self._batch_size, count))
    reader.close()


def random_records(count: int, size: int, batch: int) -> Iterator[list[bytes]]:
  """Yields `count` seeded records of `size` bytes, in batches."""
  content = np.random.default_rng(0).bytes(count + size)
  for start in range(0, count, batch):
    yield [content[i : i + size] for i in range(count)[start : start + batch]]


class ShuffledArrayRecord:
  """Batches of `random_records`, in a random order from an ArrayRecord file."""

  def __init__(
      self, count: int, size: int, batch: int, data: pathlib.Path
  ) -> None:
    from array_record.python import array_record_module

    path = str(data / f"shuffled_{size}.array_record")
    # These two settings are what its manual asks for random access.
    writer = array_record_module.ArrayRecordWriter(
        path, "uncompressed,group_size:1"
    )
    for records in random_records(count, size, batch):
      for record in records:
        writer.write(record)
    writer.close()
    self._reader = array_record_module.ArrayRecordReader(
        path, "readahead_buffer_size:0"
    )
    self._batch = batch

  def __iter__(self) -> Iterator[list[bytes]]:
    order = np.random.default_rng(0).permutation(self._reader.num_records())
    for start in range(0, len(order), self._batch):
      yield self._reader.read(order[start : start + self._batch].tolist())


def string_array(records: list[bytes]) -> np.ndarray:
  return np.array(records, object)
