# SPDX-License-Identifier: Apache-2.0
"""Edits BUILD files with Bazel's buildozer."""

from collections.abc import Sequence
import os
from pathlib import Path
import posixpath
import tempfile

from vec_build import packages
from vec_build import system
from vec_build.upstream import targets
from vec_build.upstream.checkout import Tree

_NODE = "nodejs ==26.10.0"
_VERSION = "8.2.1"

# A label, and a command of buildozer's for it.
Edit = tuple[str, str]


class Buildozer:
  """The program from its makers' npm package, kept in the user's cache."""

  def __init__(self, cache: Path):
    prefix = cache / "tools" / f"buildozer-{_VERSION}"
    with system.locked(prefix):
      if not prefix.exists():
        node = packages.conda_prefix(cache, _NODE) / "bin"
        env = {**os.environ, "PATH": f"{node}{os.pathsep}{os.environ['PATH']}"}
        package = f"@bazel/buildozer@{_VERSION}"
        system.progress(f"Installing {package} from npm")
        with system.staged(prefix) as draft:
          system.run(node / "npm", "install", "-C", draft, package, env=env)
    self._program = (
        prefix / "node_modules/@bazel/buildozer/buildozer-linux_amd64"
    )

  def edit(self, tree: Tree, edits: Sequence[Edit]) -> dict[str, bytes]:
    """Returns the BUILD files that `edits` name, with the edits made."""
    if not edits:
      return {}
    paths = {posixpath.join(targets.package(t), "BUILD") for t, _ in edits}
    with tempfile.TemporaryDirectory() as scratch:
      root = Path(scratch)
      (root / "WORKSPACE").touch()
      for path in paths:
        system.write(root / path, tree.read(path))
      script = "".join(f"{command}|{label}\n" for label, command in edits)
      system.run(self._program, "-quiet", "-f", "-", cwd=root, stdin=script)
      return {path: (root / path).read_bytes() for path in paths}
