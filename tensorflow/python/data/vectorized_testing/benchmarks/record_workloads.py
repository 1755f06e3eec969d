# SPDX-License-Identifier: Apache-2.0
"""Workloads for the TFRecord reader and the `tf.train.Example` decoder."""

from collections.abc import Callable
import functools
import pathlib
from typing import Any

from . import peers
from . import record_data
from . import record_programs
from . import workload


def _ours(prepare: Callable[..., Any], *args: Any) -> workload.Program:
  return workload.Program(functools.partial(prepare, *args))


_KERNELS = {
    "large": _ours(record_programs.read, "large", None),
    "small": _ours(record_programs.read, "small", 1024),
    "pixels": _ours(record_programs.parse, "pixels"),
    "clicks": _ours(record_programs.parse, "clicks"),
}
_NAMES = {
    "large": "read_large",
    "small": "read_small",
    "pixels": "parse_pixels",
    "clicks": "parse_clicks",
}
_TITLES = {
    "large": "reading 500 records of 300 KB",
    "small": "reading 500,000 records of 100 bytes, then `batch(1024)`",
    "pixels": "parsing 8 int64 lists of 214,368 pixels, 10 times in a graph",
    "clicks": "parsing 256 click records of 40 features, 100 times in a graph",
}


def _kernel_row(
    key: str, suffix: str, against: str, baseline: workload.Program, **rest: Any
) -> workload.Workload:
  name, program = _NAMES[key] + suffix, _KERNELS[key]
  return workload.Workload(
      name, _TITLES[key], against, program, baseline, **rest
  )


def _against_stock(key: str, floor: float) -> workload.Workload:
  baseline = _KERNELS[key].on_stock()
  return _kernel_row(key, "", "the same on stock", baseline, floor=floor)


def _against_plain_read(key: str) -> workload.Workload:
  return _kernel_row(
      key,
      "_to_read",
      "a plain read of the file",
      _ours(record_programs.plain_read, key),
      same=workload.Same.NOTHING,
      data=key,
  )


def _against_plain_copy(key: str, decoded: bool) -> workload.Workload:
  return _kernel_row(
      key,
      "_to_output_copy" if decoded else "_to_copy",
      f"a plain copy of the {'decoded values' if decoded else 'records'}",
      _ours(record_programs.plain_copy, key, decoded),
      same=workload.Same.ELEMENTS if decoded else workload.Same.NOTHING,
  )


def _against_array_record(key: str, batch_size: int) -> workload.Workload:
  peer = workload.Program(
      functools.partial(peers.ArrayRecordBatches, key, batch_size),
      peers.ARRAY_RECORD,
      peers.string_array,
  )
  against = "array-record 0.10.0, uncompressed"
  same = workload.Same.VALUES
  return _kernel_row(key, "_to_array_record", against, peer, same=same)


def _against_tfx_bsl(key: str) -> workload.Workload:
  peer = workload.Program(
      functools.partial(peers.tfx_decode, key, record_programs.PARSES[key]),
      peers.TFX_BSL,
      peers.arrow_columns,
  )
  against = "tfx-bsl 1.21.0's decoder, with a schema"
  same = workload.Same.VALUES
  return _kernel_row(key, "_to_tfx_bsl", against, peer, same=same)


def _image_rows(parallel: bool) -> list[workload.Workload]:
  """Compares int64 lists in a TFRecord file with a text file of PNG names."""
  lists = _ours(record_programs.images, "int64_list", parallel)
  pngs = _ours(record_programs.images, "png_files", parallel).on_stock()
  name = "images_parallel" if parallel else "images"
  title = "int64 lists, " + ("parallel `map`" if parallel else "plain `map`")
  by_name = "text lines and PNG files on stock"
  floors = (None, None) if parallel else (2.5, 3)
  stock = lists.on_stock()
  return [
      workload.Workload(
          name, title, "the same on stock", lists, stock, floors[0]
      ),
      workload.Workload(
          f"{name}_to_png", title, by_name, lists, pngs, floors[1]
      ),
      workload.Workload(
          f"{name}_stock_to_png", f"{title}, on stock", by_name, stock, pngs
      ),
  ]


_STOCK_LISTS = _ours(record_programs.images, "int64_list", True).on_stock()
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
      _ours(record_programs.images, encoding, True),
      _STOCK_LISTS,
      data=encoding,
  )


_write_kernel_data = functools.partial(record_data.write_records, _KERNELS)


def _write_image_data(data: pathlib.Path) -> None:
  record_data.write_records(["int64_list"], data)
  record_data.write_png_files(data)


def _write_peer_data(data: pathlib.Path) -> None:
  _write_kernel_data(data)
  for key in _KERNELS:
    peers.save_records(data, key, record_data.RECORDS[key]())


TABLES = [
    workload.Table(
        "records",
        "Reading and decoding records",
        [
            _against_stock("large", 2.2),
            _against_stock("small", 1.5),
            _against_stock("pixels", 8),
            _against_stock("clicks", 3),
        ],
        _write_kernel_data,
    ),
    workload.Table(
        "image_pipeline",
        "A pipeline of 192 images of 406×528",
        _image_rows(parallel=False) + _image_rows(parallel=True),
        _write_image_data,
    ),
    workload.Table(
        "hardware",
        "The distance to a plain read and a plain copy",
        [
            _against_plain_read("large"),
            _against_plain_read("small"),
            _against_plain_copy("pixels", decoded=False),
            _against_plain_copy("pixels", decoded=True),
            _against_plain_copy("clicks", decoded=False),
        ],
        _write_kernel_data,
    ),
    workload.Table(
        "storage",
        "Ways to store those images in a TFRecord file",
        [_storage_row(encoding) for encoding in _STORAGE],
        functools.partial(record_data.write_records, _STORAGE),
    ),
    workload.Table(
        "peers",
        "Other libraries",
        [
            _against_array_record("large", 1),
            _against_array_record("small", 1024),
            _against_tfx_bsl("pixels"),
            _against_tfx_bsl("clicks"),
        ],
        _write_peer_data,
    ),
]
