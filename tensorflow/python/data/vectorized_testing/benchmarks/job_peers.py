# SPDX-License-Identifier: Apache-2.0
"""The other libraries' side of each job, in the cheapest form that we know.

Each function takes the data directory and returns an iterable of batches, which
are contiguous NumPy arrays. A library that would start threads is held to one,
so that it spends no time on sharing out work.

Those environments have no TensorFlow, so this file must not import it.
"""

from collections.abc import Callable, Iterable, Iterator
import functools
import os
import pathlib
from typing import Any

import numpy as np
from numpy.lib import stride_tricks

from . import job_inputs
from . import peers

Path = pathlib.Path

_BATCH = job_inputs.BATCH


class Epochs:
  """Calls a function anew for each iteration."""

  def __init__(self, epoch: Callable[[], Iterator[Any]]) -> None:
    self._epoch = epoch

  def __iter__(self) -> Iterator[Any]:
    return self._epoch()


def _slices(rows: Any, size: int = _BATCH) -> Iterator[Any]:
  return (rows[start : start + size] for start in range(0, len(rows), size))


def _polars() -> Any:
  os.environ["POLARS_MAX_THREADS"] = "1"
  import polars

  return polars


def _scan_clicks(data: Path) -> Any:
  pl = _polars()
  schema = {
      "label": pl.Int64,
      **dict.fromkeys(job_inputs.COUNTS, pl.Float32),
      **dict.fromkeys(job_inputs.IDS, pl.String),
  }
  return pl.scan_csv(
      data / "job_clicks.tsv", separator="\t", has_header=False, schema=schema
  )


def _click_batches(clicks: Any) -> Iterator[Any]:
  pl = _polars()
  frame = clicks.select(
      "label",
      (pl.col(job_inputs.COUNTS).fill_null(0) + 1).log(),
      pl.col(job_inputs.IDS).hash() % job_inputs.BUCKETS,
  ).collect()
  counts = frame.select(job_inputs.COUNTS).to_numpy(order="c")
  buckets = frame.select(job_inputs.IDS).to_numpy(order="c").view(np.int64)
  return zip(*map(_slices, (counts, buckets, frame["label"].to_numpy())))


def without_hashes(batch: Any) -> Any:
  """Keeps only whether each bucket is in range, as hash functions differ."""
  counts, buckets, labels = map(np.asarray, batch)
  return counts, (buckets >= 0) & (buckets < job_inputs.BUCKETS), labels


def tsv(data: Path) -> Iterable[Any]:
  return Epochs(lambda: _click_batches(_scan_clicks(data)))


def examples(data: Path) -> Iterable[Any]:
  path = data / "job_clicks.parquet"
  _scan_clicks(data).collect().write_parquet(path, compression="uncompressed")
  return Epochs(lambda: _click_batches(_polars().scan_parquet(path)))


def float_columns(_: Path) -> Iterable[np.ndarray]:
  columns = list(job_inputs.columns().values())

  def epoch() -> Iterator[np.ndarray]:
    kept = np.flatnonzero(columns[0] > job_inputs.THRESHOLD)
    # So many rows are transposed within the cache.
    for rows in _slices(kept, 32 * _BATCH):
      block = np.empty((len(columns), len(rows)), np.float32)
      for column, target in zip(columns, block):
        column.take(rows, out=target, mode="clip")
      block *= job_inputs.COLUMN_SCALES[:, None]
      yield from _slices(np.ascontiguousarray(block.T))

  return Epochs(epoch)


def sentences(data: Path) -> Iterable[np.ndarray]:
  pl = _polars()
  vocabulary = pl.Enum(job_inputs.VOCABULARY)

  def epoch() -> Iterator[np.ndarray]:
    lines = pl.read_csv(
        data / "job_sentences.txt",
        separator="\t",
        has_header=False,
        quote_char=None,
        schema={"line": pl.String},
    )["line"]
    lines = lines.str.to_lowercase().str.replace_all(job_inputs.PUNCTUATION, "")
    words = lines.str.split(" ").list.head(job_inputs.TOKENS)
    ids = words.explode().cast(vocabulary, strict=False).to_physical()
    ids = (ids + job_inputs.FIRST_ID).fill_null(job_inputs.UNKNOWN_ID)
    used = np.arange(job_inputs.TOKENS) < words.list.len().to_numpy()[:, None]
    padded = np.zeros(used.shape, np.int64)
    padded[used] = ids.to_numpy()
    return _slices(padded)

  return Epochs(epoch)


@functools.cache
def _scale_and_shift(side: int) -> tuple[np.ndarray, np.ndarray]:
  """Returns both for every pixel: broadcasting three values is much slower."""
  deviation = np.tile(job_inputs.DEVIATION, (side, side, 1))
  return 1 / (255 * deviation), job_inputs.MEAN / deviation


def _normalize_into(target: np.ndarray, pixels: np.ndarray) -> None:
  scale, shift = _scale_and_shift(pixels.shape[-2])
  target[...] = pixels
  target *= scale
  target -= shift


def _normalized(images: np.ndarray) -> np.ndarray:
  batch = np.empty(images.shape, np.float32)
  # So many images stay in the cache for all three passes.
  for target, pixels in zip(_slices(batch, 32), _slices(images, 32)):
    _normalize_into(target, pixels)
  return batch


def normalize(_: Path) -> Iterable[np.ndarray]:
  images = job_inputs.images("normalize")
  return Epochs(lambda: map(_normalized, _slices(images)))


def augment(_: Path) -> Iterable[np.ndarray]:
  images, rng = job_inputs.images("augment"), np.random.default_rng(0)
  side, margin = job_inputs.SIDE, job_inputs.MARGIN
  padded = np.zeros((_BATCH, *[side + 2 * margin] * 2, 3), np.uint8)
  crops = stride_tricks.sliding_window_view(padded, (side, side, 3), (1, 2, 3))
  mirror = np.arange(side * 3).reshape(side, 3)[::-1].ravel()

  def distort(batch: np.ndarray) -> np.ndarray:
    count = len(batch)
    padded[:count, margin:-margin, margin:-margin] = batch
    top, left = rng.integers(2 * margin + 1, size=(2, count))
    cropped = crops[np.arange(count), top, left, 0]
    lines = cropped.reshape(count, side, side * 3)
    flipped = rng.random(count) < 0.5
    lines[flipped] = lines[flipped].take(mirror, axis=2, mode="clip")
    return _normalized(lines.reshape(batch.shape))

  return Epochs(lambda: map(distort, _slices(images)))


def windows(_: Path) -> Iterable[np.ndarray]:
  series = job_inputs.series()
  shape = (job_inputs.WINDOW, series.shape[1])
  spans = stride_tricks.sliding_window_view(series, shape)[:, 0]
  return Epochs(lambda: map(np.ascontiguousarray, _slices(spans)))


def shuffle(_: Path) -> Iterable[np.ndarray]:
  vectors, rng = job_inputs.vectors(), np.random.default_rng(0)
  take = functools.partial(vectors.take, axis=0)
  return Epochs(lambda: map(take, _slices(rng.permutation(len(vectors)))))


def jpeg(data: Path) -> Iterable[np.ndarray]:
  import cv2
  import simplejpeg

  cv2.setNumThreads(1)
  paths, size = job_inputs.jpeg_paths(data), (job_inputs.JPEG_SIDE,) * 2

  def load(names: list[str]) -> np.ndarray:
    batch = np.empty((len(names), *size, 3), np.float32)
    for target, name in zip(batch, names):
      # The fast transform is TensorFlow's default too.
      image = simplejpeg.decode_jpeg(Path(name).read_bytes(), fastdct=True)
      _normalize_into(target, cv2.resize(image, size))
    return batch

  return Epochs(lambda: map(load, _slices(paths, job_inputs.JPEG_BATCH)))


def small_records(data: Path) -> Iterable[list[bytes]]:
  return peers.ArrayRecordBatches("small", job_inputs.SMALL_RECORD_BATCH, data)


def large_records(data: Path) -> Iterable[list[bytes]]:
  return peers.ArrayRecordBatches("large", 1, data)


def gzip_records(data: Path) -> Iterable[bytearray]:
  """Inflates the file in one piece, and does not look for its records."""
  import deflate

  path = data / "job_clicks.tfrecord.gz"
  return Epochs(lambda: iter([deflate.gzip_decompress(path.read_bytes())]))


def records_in(content: bytearray) -> np.ndarray:
  """Returns the records in the bytes of a TFRecord file."""
  records, start = [], 0
  while start < len(content):
    end = start + 12 + int.from_bytes(content[start : start + 8], "little")
    records.append(bytes(content[start + 12 : end]))
    start = end + 4
  return peers.string_array(records)
