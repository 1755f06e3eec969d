# SPDX-License-Identifier: Apache-2.0
"""Writes the index of a `tf.io.TFRecordWriter` along with its records."""

from collections.abc import Iterable
import os
from typing import Any

from tensorflow.python.lib.io import file_io
from tensorflow.python.util import compat

# A record's length, and the checksums of its length and of its data.
_FRAMING_BYTES = 16


class IndexWriter:
  """The index of one file. It has a line for each record that it is told of."""

  def __init__(self, path: Any, index_path: Any, compression: str) -> None:
    names = [compat.as_bytes(os.fspath(each)) for each in (path, index_path)]
    both = f"TFRecord file {path!r}, with the index {index_path!r}"
    if compression:
      raise ValueError(f"{both}: a compressed file cannot have an index.")
    if os.path.realpath(names[0]) == os.path.realpath(names[1]):
      raise ValueError(f"{both}: they must be two files.")
    self._file = file_io.FileIO(names[1], "wb")
    self._file.write(b"")  # Or it would not exist if there are no records.
    self._offset = 0

  def add(self, records: Iterable[bytes | str]) -> None:
    lines = []
    for record in records:
      data = record.encode() if isinstance(record, str) else record
      size = len(data) + _FRAMING_BYTES
      lines.append(b"%d %d\n" % (self._offset, size))
      self._offset += size
    self._file.write(b"".join(lines))

  def flush(self) -> None:
    self._file.flush()

  def close(self) -> None:
    self._file.close()
