# SPDX-License-Identifier: Apache-2.0
"""Errors, subprocesses and files, as every step of the build uses them."""

from collections.abc import Iterator, Mapping
import contextlib
import fcntl
import os
from pathlib import Path
import shlex
import subprocess
import sys
import tempfile


class BuildError(Exception):
  """A failure whose message is all that the user needs to see."""


@contextlib.contextmanager
def errors_reported() -> Iterator[None]:
  """Ends the program on a `BuildError`, with its message and no traceback."""
  try:
    yield
  except BuildError as error:
    sys.exit(f"error: {error}")
  except KeyboardInterrupt:
    sys.exit(130)


def progress(message: str) -> None:
  print(f"==> {message}", file=sys.stderr, flush=True)


def run(
    *command: str | Path,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    show: bool = False,
) -> str:
  """Runs a program, and raises `BuildError` if it fails.

  Args:
    *command: The program and its arguments.
    cwd: Where to run it.
    env: The whole environment, if not this process's.
    stdin: Its input.
    show: Whether its output goes to the user instead of the caller.

  Returns:
    Its standard output, unless `show` is set.
  """
  words = [str(word) for word in command]
  try:
    result = subprocess.run(
        words,
        cwd=cwd,
        env=env,
        input=stdin.encode(),
        capture_output=not show,
        check=False,
    )
  except OSError as error:
    raise BuildError(f"Cannot run {words[0]}: {error}") from None
  out = (result.stdout or b"").decode(errors="replace")
  if result.returncode:
    err = (result.stderr or b"").decode(errors="replace")
    raise BuildError(f"`{shlex.join(words)}` failed.\n{out}{err}".rstrip())
  return out


def git(tree: Path, *args: str | Path, stdin: str = "", **env: str) -> str:
  """Runs git in `tree`, whatever the user's settings and enclosing repository.

  Args:
    tree: The top of a repository, or a plain directory.
    *args: Git's arguments.
    stdin: Its input.
    **env: More environment variables.

  Returns:
    Its standard output.
  """
  environment = {
      **{k: v for k, v in os.environ.items() if not k.startswith("GIT_")},
      "GIT_CONFIG_GLOBAL": os.devnull,
      "GIT_CONFIG_NOSYSTEM": "1",
      "GIT_CEILING_DIRECTORIES": str(tree.resolve().parent),
      "GIT_AUTHOR_NAME": "vec_build",
      "GIT_COMMITTER_NAME": "vec_build",
      "EMAIL": "vec_build@invalid",
      **env,
  }
  return run("git", *args, cwd=tree, env=environment, stdin=stdin)


def write(path: Path, content: bytes) -> bool:
  """Replaces a file at once, if it differs, and returns whether it did."""
  if path.is_file() and path.read_bytes() == content:
    return False
  with staged(path) as draft:
    draft.write_bytes(content)
  return True


@contextlib.contextmanager
def staged(path: Path) -> Iterator[Path]:
  """Yields a scratch path, which becomes `path` only if the block succeeds."""
  path.parent.mkdir(parents=True, exist_ok=True)
  with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft") as scratch:
    draft = Path(scratch, path.name)
    yield draft
    draft.replace(path)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
  """Keeps other builds, which share the cache, from making `path` meanwhile."""
  path.parent.mkdir(parents=True, exist_ok=True)
  with open(f"{path}.lock", "wb") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    yield
