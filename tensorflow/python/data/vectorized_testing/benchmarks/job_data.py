# SPDX-License-Identifier: Apache-2.0
"""Seeded files for the jobs that are compared with other libraries."""

from collections.abc import Callable, Iterable
import pathlib

import numpy as np
import tensorflow as tf

from . import job_inputs
from . import peers
from . import record_data


def _click_line(rng: np.random.Generator) -> str:
  """Returns a label, 13 counts of which some are missing, and 26 ids."""
  counts = [str(n) if n % 9 else "" for n in rng.integers(5000, size=13)]
  ids = [f"{n:08x}" for n in rng.integers(1 << 30, size=26)]
  return "\t".join([str(rng.integers(2)), *counts, *ids])


def _sentence(rng: np.random.Generator) -> str:
  """Returns up to 39 words, of which a sixth are not in the vocabulary."""
  numbers = rng.integers(1200, size=rng.integers(1, 40))
  return " ".join(f"Word{n}" if n % 7 else f"Word{n}," for n in numbers)


def _rows(job: str, make: Callable[[np.random.Generator], object]) -> Iterable:
  rng = np.random.default_rng(0)
  return (make(rng) for _ in range(job_inputs.ROWS[job]))


def _example(line: str) -> bytes:
  """Returns the Example for a line of clicks. It lacks the empty fields."""
  label, *fields = line.split("\t")
  counts = zip(job_inputs.COUNTS, fields)
  ids = zip(job_inputs.IDS, fields[len(job_inputs.COUNTS) :])
  return record_data.example({
      "label": np.int64(label),
      **{key: np.float32(field) for key, field in counts if field},
      **{key: field.encode() for key, field in ids},
  })


def _photograph(rng: np.random.Generator) -> bytes:
  """Returns a JPEG of 500×375 that is smooth with some grain."""
  smooth = tf.image.resize(rng.uniform(0, 255, (15, 20, 3)), (375, 500)).numpy()
  pixels = np.clip(smooth + rng.normal(0, 6, smooth.shape), 0, 255)
  return tf.io.encode_jpeg(pixels.astype(np.uint8), quality=90).numpy()


def _write_records(path: pathlib.Path, records: list[bytes], kind: str) -> None:
  with tf.io.TFRecordWriter(str(path), kind) as writer:
    for record in records:
      writer.write(record)


def write(data: pathlib.Path) -> None:
  """Writes the files of every job into the directory `data`."""
  clicks = [*_rows("tsv", _click_line)]
  sentences = _rows("sentences", _sentence)
  for name, lines in (("clicks.tsv", clicks), ("sentences.txt", sentences)):
    (data / f"job_{name}").write_text("\n".join([*lines, ""]), "utf-8")
  examples = [_example(line) for line in clicks]
  _write_records(data / "job_clicks.tfrecord", examples, "")
  _write_records(data / "job_clicks.tfrecord.gz", examples, "GZIP")
  photographs = _rows("jpeg", _photograph)
  for path, content in zip(job_inputs.jpeg_paths(data), photographs):
    pathlib.Path(path).write_bytes(content)
  record_data.write_records(["small", "large"], data)
  for name in ("small", "large"):
    peers.save_records(data, name, record_data.RECORDS[name]())
