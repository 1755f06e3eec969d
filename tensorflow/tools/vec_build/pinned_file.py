# SPDX-License-Identifier: Apache-2.0
"""A file that the build takes from outside, and knows by its SHA-256."""

from collections.abc import Callable
import dataclasses
import hashlib
from pathlib import Path

from vec_build import system


def sha256(path: Path) -> str:
  digest = hashlib.sha256()
  with path.open("rb") as file:
    while block := file.read(1 << 20):
      digest.update(block)
  return digest.hexdigest()


@dataclasses.dataclass(frozen=True)
class PinnedFile:
  """One such file.

  Attributes:
    what: What messages call it.
    cached: Its place in the cache.
    digest: Its SHA-256.
  """

  what: str
  cached: Path
  digest: str

  def get(self, given: str, download: Callable[[Path], Path]) -> Path:
    """Returns the file, whose contents have just been verified.

    Args:
      given: The path in the user's setting, or else empty.
      download: Fetches the file into an empty directory, and returns it.
    """
    if given:
      return self._verified(Path(given))
    with system.locked(self.cached):
      if self.cached.exists():
        return self._verified(self.cached)
      with system.staged(self.cached) as draft:
        self._verified(download(draft.parent)).replace(draft)
    return self.cached

  def _verified(self, path: Path) -> Path:
    if not path.is_file():
      raise system.BuildError(f"The {self.what} {path} is not a file.")
    digest = sha256(path)
    if digest != self.digest:
      raise system.BuildError(
          f"{path} is not the pinned {self.what}. Expected {self.cached.name}"
          f" with SHA-256 {self.digest}, got {path.name} with {digest}."
      )
    return path
