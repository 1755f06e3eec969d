# SPDX-License-Identifier: Apache-2.0
"""Keeps what a forked player has seen, in case it hangs or crashes."""

from collections.abc import Iterable
import json
import tempfile
from typing import Any

# Forks share it, and its position, with the process that imported this module.
_file = tempfile.TemporaryFile(buffering=0)


class Seen(list[str]):
  """A list that also writes to the journal what is added to it."""

  def append(self, entry: str) -> None:
    self.__iadd__([entry])

  def __iadd__(self, entries: Iterable[Any]) -> "Seen":  # type: ignore[misc]
    entries = list(entries)
    _file.write(f"{json.dumps(entries)}\n".encode())
    return super().__iadd__(entries)


def clear() -> None:
  _file.seek(0)
  _file.truncate()


def read() -> list[str]:
  _file.seek(0)
  *lines, _ = _file.read().split(b"\n")
  return [entry for line in lines for entry in json.loads(line)]
