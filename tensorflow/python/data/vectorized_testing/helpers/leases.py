# SPDX-License-Identifier: Apache-2.0
"""Holds up those who open local files, and tells which files they wait for."""

from collections.abc import Iterable
import fcntl
import os
import signal
import time
from typing import Any

_POLL_SECONDS = 0.01
# Only a failing test waits this long for reads that should have started.
_PATIENT_POLLS = 1000
# How long more reads have to start. Too short could only miss a fault.
_LINGERING_POLLS = 10


class Leases:
  """To open one of its files is to wait until `release`."""

  def __init__(self, paths: Iterable[str]) -> None:
    # The kernel signals the holder of a lease for each process that waits.
    self._handler = signal.signal(signal.SIGIO, signal.SIG_IGN)
    self._files = [os.open(path, os.O_RDWR) for path in paths]
    for file in self._files:
      fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)

  def _poll(self) -> int:
    time.sleep(_POLL_SECONDS)
    return sum(
        fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK
        for file in self._files
    )

  def count_waiting(self, expected: int) -> int:
    """Counts the files that are waited for, a while after `expected` are."""
    any(self._poll() >= expected for _ in range(_PATIENT_POLLS))
    return max(self._poll() for _ in range(_LINGERING_POLLS))

  def release(self) -> None:
    while self._files:
      os.close(self._files.pop())

  def __enter__(self) -> "Leases":
    return self

  def __exit__(self, *_: Any) -> None:
    self.release()
    signal.signal(signal.SIGIO, self._handler)
