# SPDX-License-Identifier: Apache-2.0
"""The other libraries' side of each media job, as in `job_peers.py`.

Those environments have no TensorFlow, so this file must not import it.
"""

from collections.abc import Callable, Iterable, Iterator
import pathlib
from typing import Any

import numpy as np
from numpy.lib import stride_tricks

from . import job_peers
from . import media_inputs

Path = pathlib.Path

_SIZE = media_inputs.SIDE, media_inputs.SIDE


def _batches(
    job: str, shape: tuple[int, ...], fill: Callable[[int, np.ndarray], None]
) -> Iterable[np.ndarray]:
  """Returns float batches. `fill` gets a row's number and its place in one."""

  def epoch() -> Iterator[np.ndarray]:
    for start in range(0, media_inputs.ROWS[job], media_inputs.BATCH):
      batch = np.empty((media_inputs.BATCH, *shape), np.float32)
      for row, target in enumerate(batch, start):
        fill(row, target)
      yield batch

  return job_peers.Epochs(epoch)


def _opencv() -> Any:
  import cv2

  cv2.setNumThreads(1)
  return cv2


def warp(_: Path) -> Iterable[np.ndarray]:
  cv2, (images, matrices) = _opencv(), media_inputs.images_and_rotations()
  flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

  def fill(row: int, target: np.ndarray) -> None:
    cv2.warpAffine(images[row], matrices[row], _SIZE, target, flags)

  return _batches("warp", (*_SIZE, 3), fill)


def antialiased_resize(_: Path) -> Iterable[np.ndarray]:
  cv2, images = _opencv(), media_inputs.large_images()

  def fill(row: int, target: np.ndarray) -> None:
    pixels = cv2.resize(images[row], _SIZE, interpolation=cv2.INTER_AREA)
    np.multiply(pixels, np.float32(1 / 255), out=target)

  return _batches("antialiased_resize", (*_SIZE, 3), fill)


def spectrogram(_: Path) -> Iterable[np.ndarray]:
  from scipy import fft
  from scipy import signal

  length = media_inputs.FRAME
  frames = stride_tricks.sliding_window_view(media_inputs.sounds(), length, 1)
  frames = frames[:, :: media_inputs.HOP]
  window = signal.get_window("hann", length).astype(np.float32)
  padded = np.zeros((frames.shape[1], media_inputs.FFT_LENGTH), np.float32)

  def fill(row: int, target: np.ndarray) -> None:
    np.multiply(frames[row], window, out=padded[:, :length])
    np.abs(fft.rfft(padded), out=target)

  shape = len(padded), media_inputs.FFT_LENGTH // 2 + 1
  return _batches("spectrogram", shape, fill)
