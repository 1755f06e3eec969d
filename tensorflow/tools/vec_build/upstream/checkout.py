# SPDX-License-Identifier: Apache-2.0
"""A git checkout of upstream: reading it, and adding commits to it at once."""

from collections.abc import Callable, Iterable, Mapping
import dataclasses
import functools
from pathlib import Path
import re
import tempfile

from vec_build import system

_VERSION_FILE = "tensorflow/tf_version.bzl"
_WHOLE_TREE = ("-c", "core.fileMode=false", "-c", "core.sparseCheckout=false")


@dataclasses.dataclass(frozen=True)
class Tree:
  """The files of a commit, which need not have been made yet."""

  paths: frozenset[str]
  read: Callable[[str], bytes]

  def with_files(self, files: Mapping[str, bytes]) -> "Tree":
    return Tree(
        self.paths.union(files),
        lambda path: files[path] if path in files else self.read(path),
    )


class Checkout:
  """A clean checkout of one release.

  Attributes:
    tree: Its files, with LF line ends. A file with CRLF keeps it in a commit.
  """

  def __init__(self, root: Path, version: str):
    self._root = root
    if not (root / ".git").exists():
      raise system.BuildError(f"{root} is not the top of a git checkout.")
    paths = frozenset(system.git(root, "ls-files", "-z").split("\0"))
    self._stored = functools.cache(self._show)
    self.tree = Tree(paths, lambda p: self._stored(p).replace(b"\r\n", b"\n"))
    text = self.tree.read(_VERSION_FILE) if _VERSION_FILE in paths else b""
    found = re.search(r'(?m)^TF_VERSION = "(.*)"', text.decode())
    if not found or found[1] != version:
      raise system.BuildError(
          f"Expected TensorFlow {version} in {root}, but {_VERSION_FILE} gives"
          f" {found[1] if found else 'no version'}."
      )
    if status := system.git(root, "status", "--short", "--untracked-files"):
      raise system.BuildError(
          f"{root} is dirty. Commit, stash or remove these first:\n{status}"
      )

  def grep(self, text: str, directory: str) -> list[tuple[str, str]]:
    """Returns the path and the line of each place that has `text`."""
    options = ("--cached", "--null", "--fixed-strings")
    found = system.git(self._root, "grep", *options, text, "--", directory)
    return re.findall(r"(.*)\0(.*)", found)

  def commit(self, commits: Iterable[tuple[str, Mapping[str, bytes]]]) -> str:
    """Adds all the commits or none, and returns their log.

    Args:
      commits: The message of each, and the files that it writes.
    """
    root = self._root
    start = head = system.git(root, "rev-parse", "HEAD").strip()
    author = self._author()
    with tempfile.TemporaryDirectory() as scratch:
      tree = Path(scratch, "tree")
      tree.mkdir()
      aside = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(tree)}

      def git(*args: str, stdin: str = "") -> str:
        return system.git(root, *args, stdin=stdin, **aside, **author).strip()

      git("read-tree", head)
      for message, files in commits:
        for path, content in files.items():
          if path in self.tree.paths and b"\r\n" in self._stored(path):
            content = content.replace(b"\n", b"\r\n")
          (tree / path).parent.mkdir(parents=True, exist_ok=True)
          (tree / path).write_bytes(content)
        git(*_WHOLE_TREE, "add", "--force", "--", *files)
        head = git("commit-tree", "-p", head, git("write-tree"), stdin=message)
    # The first step that touches the branch, the index or the files.
    system.git(root, "merge", "--ff-only", "--no-overwrite-ignore", head)
    return system.git(root, "log", "--oneline", "--reverse", f"{start}..")

  def _show(self, path: str) -> bytes:
    """Reads a text file from git, since a sparse checkout may not show it."""
    if path not in self.tree.paths:
      raise system.BuildError(f"Expected {path} in {self._root}.")
    return system.git(self._root, "cat-file", "blob", f":{path}").encode()

  def _author(self) -> dict[str, str]:
    """Returns the user's identity, as git's environment variables."""
    try:
      ident = system.run("git", "var", "GIT_AUTHOR_IDENT", cwd=self._root)
    except system.BuildError:
      system.progress("Git knows no user here: the author is a placeholder")
      return {}
    name, email, _ = re.split(r" <|> ", ident, maxsplit=2)
    return {
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in (("NAME", name), ("EMAIL", email))
    }
