# SPDX-License-Identifier: Apache-2.0
"""Workloads that set whole jobs against the best library for each."""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import job_data
from . import job_inputs
from . import job_peers
from . import job_programs
from . import peers
from . import workload

Same = workload.Same


class _Peer(NamedTuple):
  title: str
  environment: str
  # Gives its batches the form of ours.
  comparable: Callable[[Any], Any] | None = None


_POLARS = _Peer("Polars 2.2.0", peers.POLARS)
_PARQUET = _Peer("Polars 2.2.0 on uncompressed Parquet", peers.POLARS)
_NUMPY = _Peer("NumPy 2.4.6", peers.NUMPY)
_OPENCV = _Peer("simplejpeg 1.9.0 and OpenCV 5.1.0", peers.OPENCV)
_ARRAY_RECORD = _Peer(
    "array-record 0.10.0, uncompressed", peers.ARRAY_RECORD, peers.string_array
)
_LIBDEFLATE = _Peer(
    "libdeflate in deflate 0.9.0, inflating only",
    peers.DEFLATE,
    job_peers.records_in,
)

_ROUNDING = 1e-5
# OpenCV rounds a resized image to whole levels, each 0.018 when normalized.
_ONE_LEVEL = 0.018


def _job(
    name: str,
    title: str,
    peer: _Peer,
    comparable: Callable[[Any], Any] | None = None,
    **rest: Any,
) -> workload.Workload:
  theirs = getattr(job_peers, name)
  return workload.Workload(
      f"job_{name}",
      title,
      peer.title,
      workload.Program(getattr(job_programs, name), comparable=comparable),
      workload.Program(theirs, peer.environment, comparable or peer.comparable),
      rows=job_inputs.ROWS[name],
      **rest,
  )


_JOBS = [
    _job(
        "tsv",
        "40 columns of text: decode, `log` and hash",
        _POLARS,
        job_peers.without_hashes,
        tolerance=_ROUNDING,
    ),
    _job(
        "examples",
        "the same from Examples",
        _PARQUET,
        job_peers.without_hashes,
        tolerance=_ROUNDING,
    ),
    _job("float_columns", "16 float columns: filter, scale and stack", _NUMPY),
    _job("sentences", "sentences: clean, split, look up, pad to 24", _POLARS),
    _job(
        "normalize",
        "32×32×3 images, normalized by channel",
        _NUMPY,
        tolerance=_ROUNDING,
    ),
    _job(
        "augment",
        "the same after a random pad, crop and flip",
        _NUMPY,
        same=Same.SHAPES,
    ),
    _job("windows", "windows of 64×8, by `window` and `flat_map`", _NUMPY),
    _job("shuffle", "shuffled rows of 64 floats", _NUMPY, same=Same.ROWS),
    _job(
        "jpeg",
        "JPEGs of 500×375, resized to 224×224 and normalized",
        _OPENCV,
        tolerance=_ONE_LEVEL,
    ),
    _job("small_records", "records of 100 bytes", _ARRAY_RECORD),
    _job("large_records", "records of 300 KB", _ARRAY_RECORD, same=Same.VALUES),
    _job("gzip_records", "GZIP records", _LIBDEFLATE, same=Same.VALUES),
]

TABLES = [
    workload.Table(
        "jobs",
        "Jobs against the best library, in processor time a row",
        _JOBS,
        job_data.write,
        mean_floor=1 / 1.3,
        processor_time=True,
    )
]
