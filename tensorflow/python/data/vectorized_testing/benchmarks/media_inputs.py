# SPDX-License-Identifier: Apache-2.0
"""Seeded pictures and sound, and what both sides of a media job share.

The peers' environments have no TensorFlow, so this file must not import it.
"""

import numpy as np

# The rows that each job reads.
ROWS = {"warp": 128, "antialiased_resize": 128, "spectrogram": 512}
BATCH = 32
SIDE = 224

SAMPLE_RATE = 16_000
FRAME, HOP, FFT_LENGTH = 480, 160, 512

_DISTINCT_PICTURES = 8


def _smooth_noise(
    rng: np.random.Generator, shape: tuple[int, int, int], period: int
) -> np.ndarray:
  """Interpolates between normal values that are `period` pixels apart."""
  height, width, channels = shape
  grid = height // period + 2, width // period + 2, channels
  values = rng.standard_normal(grid, np.float32)
  for size in (height, width):
    before, remainder = np.divmod(np.arange(size), period)
    weights = (remainder / period).astype(np.float32)[:, None, None]
    values = values[before] * (1 - weights) + values[before + 1] * weights
    values = values.swapaxes(0, 1)
  return values


def photograph(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
  """Returns RGB pixels with areas of color, and finer detail in brightness."""
  color, gray = (height, width, 3), (height, width, 1)
  levels = (
      128
      + 48 * _smooth_noise(rng, color, 60)
      + 15 * _smooth_noise(rng, color, 15)
      + 11 * _smooth_noise(rng, gray, 4)
      + 4 * rng.standard_normal(gray, np.float32)
  )
  return np.ascontiguousarray(levels.clip(0, 255), np.uint8)


def sound(rng: np.random.Generator) -> np.ndarray:
  """Returns a second of a quiet tone with some hiss."""
  phase = np.linspace(0, 2 * np.pi * rng.uniform(60, 500), SAMPLE_RATE)
  samples = 0.05 * np.sin(phase) + 0.01 * rng.standard_normal(SAMPLE_RATE)
  return samples.astype(np.float32)


def _photographs(count: int, height: int, width: int) -> np.ndarray:
  rng = np.random.default_rng(0)
  distinct = [photograph(rng, height, width) for _ in range(_DISTINCT_PICTURES)]
  return np.resize(distinct, (count, height, width, 3))


def images_and_rotations() -> tuple[np.ndarray, np.ndarray]:
  """Returns float images, and for each a 2×3 map from output to input."""
  count, middle = ROWS["warp"], (SIDE - 1) / 2
  angles = np.random.default_rng(0).uniform(-0.5, 0.5, count)
  cos, sin = np.cos(angles), np.sin(angles)
  for_x = cos, -sin, middle * (1 - cos + sin)
  for_y = sin, cos, middle * (1 - cos - sin)
  matrices = np.stack([*for_x, *for_y], 1, dtype=np.float32)
  images = _photographs(count, SIDE, SIDE) / np.float32(255)
  return images, matrices.reshape(count, 2, 3)


def large_images() -> np.ndarray:
  return _photographs(ROWS["antialiased_resize"], 375, 500)


def sounds() -> np.ndarray:
  rng = np.random.default_rng(0)
  return np.stack([sound(rng) for _ in range(ROWS["spectrogram"])])
