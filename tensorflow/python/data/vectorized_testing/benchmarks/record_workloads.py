# SPDX-License-Identifier: Apache-2.0
"""Workloads for the TFRecord reader and the `tf.train.Example` decoder."""

from collections.abc import Callable
import functools
from typing import Any

from . import record_data
from . import record_programs
from . import workload


def _ours(prepare: Callable[..., Any], *args: Any) -> workload.Program:
  return workload.Program(functools.partial(prepare, *args))


def _against_stock(
    name: str, title: str, program: workload.Program, floor: float
) -> workload.Workload:
  return workload.Workload(
      name, title, "the same on stock", program, program.on_stock(), floor
  )


_STOCK_LISTS = _ours(record_programs.images, "int64_list").on_stock()
_STORAGE = {
    "int64_list": "an int64 list, `cast`",
    "raw_bytes": "raw bytes, `decode_raw`",
    "serialized_tensor": "a serialized tensor, `parse_tensor`",
    "png": "a PNG, `decode_png`",
}


def _storage_row(encoding: str) -> workload.Workload:
  return workload.Workload(
      f"store_{encoding}",
      _STORAGE[encoding],
      "an int64 list on stock",
      _ours(record_programs.images, encoding),
      _STOCK_LISTS,
      floor=2.5 if encoding == "int64_list" else None,
      data=encoding,
  )


TABLES = [
    workload.Table(
        "records",
        "Reading and decoding records",
        [
            _against_stock(
                "read_large",
                "reading 500 records of 300 KB",
                _ours(record_programs.read, "large", None),
                floor=2.2,
            ),
            _against_stock(
                "read_small",
                "reading 500,000 records of 100 bytes, then `batch(1024)`",
                _ours(record_programs.read, "small", 1024),
                floor=1.5,
            ),
            _against_stock(
                "parse_pixels",
                "parsing 8 int64 lists of 214,368 pixels, 10 times in a graph",
                _ours(record_programs.parse, "pixels"),
                floor=8,
            ),
            _against_stock(
                "parse_clicks",
                "parsing 256 click records of 40 features, 100 times in a"
                " graph",
                _ours(record_programs.parse, "clicks"),
                floor=3,
            ),
        ],
        functools.partial(
            record_data.write_records, ["large", "small", "pixels", "clicks"]
        ),
    ),
    workload.Table(
        "storage",
        "Ways to store 192 images of 406×528 in a TFRecord file",
        [_storage_row(encoding) for encoding in _STORAGE],
        functools.partial(record_data.write_records, _STORAGE),
    ),
]
