# SPDX-License-Identifier: Apache-2.0
"""The sizes, constants and arrays that both sides of a job share.

The peers' environments have no TensorFlow, so this file must not import it.
"""

import pathlib

import numpy as np

_CLICKS = 40_000
# The rows that each job reads.
ROWS = {
    "tsv": _CLICKS,
    "examples": _CLICKS,
    "float_columns": 1_000_000,
    "sentences": 20_000,
    "normalize": 12_000,
    "augment": 8_000,
    "windows": 50_000,
    "shuffle": 200_000,
    "jpeg": 96,
    "small_records": 500_000,
    "large_records": 500,
    "gzip_records": _CLICKS,
}
BATCH = 256
JPEG_BATCH = 32
SMALL_RECORD_BATCH = 1024

COUNTS = [f"count_{i}" for i in range(13)]
IDS = [f"id_{i}" for i in range(26)]
BUCKETS = 100_003

COLUMN_SCALES = np.linspace(0.5, 2, 16, dtype=np.float32)
# Three rows in four are above this in their first column.
THRESHOLD = 0.25

VOCABULARY = [f"word{i}" for i in range(1000)]
PUNCTUATION = "[^a-z0-9 ]"
TOKENS = 24
# The id 0 pads.
UNKNOWN_ID, FIRST_ID = 1, 2

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
SIDE, MARGIN = 32, 4
JPEG_SIDE = 224

WINDOW = 64


def _floats(*shape: int) -> np.ndarray:
  return np.random.default_rng(0).random(shape, np.float32)


def columns() -> dict[str, np.ndarray]:
  values = _floats(len(COLUMN_SCALES), ROWS["float_columns"])
  return {f"x{i}": column for i, column in enumerate(values)}


def images(job: str) -> np.ndarray:
  shape = (ROWS[job], SIDE, SIDE, 3)
  return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def series() -> np.ndarray:
  return _floats(ROWS["windows"] + WINDOW - 1, 8)


def vectors() -> np.ndarray:
  return _floats(ROWS["shuffle"], 64)


def jpeg_paths(data: pathlib.Path) -> list[str]:
  return [str(data / f"job_{i}.jpg") for i in range(ROWS["jpeg"])]
