# SPDX-License-Identifier: Apache-2.0
"""Workloads that set image and audio ops against OpenCV and SciPy."""

from . import media_inputs
from . import media_peers
from . import media_programs
from . import peers
from . import workload

_ROUNDING = 1e-4
# OpenCV's filter is a box and TensorFlow's a triangle.
_OTHER_FILTER = 0.03


def _job(
    name: str, title: str, against: str, environment: str, tolerance: float
) -> workload.Workload:
  return workload.Workload(
      f"job_{name}",
      title,
      against,
      workload.Program(getattr(media_programs, name)),
      workload.Program(getattr(media_peers, name), environment),
      tolerance=tolerance,
      rows=media_inputs.ROWS[name],
  )


_JOBS = [
    _job(
        "warp",
        "224×224×3 floats, rotated with bilinear interpolation",
        "OpenCV 5.1.0's `warpAffine`",
        peers.OPENCV,
        _ROUNDING,
    ),
    _job(
        "antialiased_resize",
        "500×375×3 bytes, resized to 224×224 with `antialias=True`",
        "OpenCV 5.1.0's `INTER_AREA`",
        peers.OPENCV,
        _OTHER_FILTER,
    ),
    _job(
        "spectrogram",
        "a second of sound: the magnitudes of 98 FFTs of 512 points",
        "SciPy 1.17.1's `rfft`",
        peers.SCIPY,
        _ROUNDING,
    ),
]

TABLES = [
    workload.Table(
        "media_jobs",
        "Images and sound against OpenCV and SciPy, in processor time a row",
        _JOBS,
        processor_time=True,
    )
]
