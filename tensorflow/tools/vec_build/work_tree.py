# SPDX-License-Identifier: Apache-2.0
"""Takes the patch series to a git tree of upstream's Python files, and back.

The tree remembers the series as it was when the two last agreed. Comparing
each side with that tells a patch edited here from one that `git pull` brought.
"""

import json
import os
from pathlib import Path
import re
import shlex
import shutil
import tempfile

from vec_build import series
from vec_build import system

# Upstream's build makes these, so a patch to one could never be sent upstream.
_GENERATED = re.compile(
    r"tensorflow/(__init__\.py|(_api|include)/.*|python/platform/build_info\.py"
    r"|(.*/)?(gen_\w+|\w+_pb2(_grpc)?)\.py)"
)

_VERSION_FILE = ".git/base_version"

_FORMAT_PATCH = (
    "format-patch",
    "--stdout",
    "--zero-commit",
    "--keep-subject",
    "--no-signature",
    "--no-stat",
    "--full-index",
    "-1",
)


def python_files(directory: Path) -> list[str]:
  """Returns the paths, from `directory`, of the Python files in tensorflow/."""
  paths = []
  for parent, children, names in os.walk(directory / "tensorflow"):
    children[:] = set(children) - {"include", "__pycache__"}
    prefix = os.path.relpath(parent, directory)
    paths += [f"{prefix}/{name}" for name in names if name.endswith(".py")]
  return sorted(paths)


def create(tree: Path, base: Path, version: str) -> None:
  """Makes a repository of the sources in an unpacked wheel, tagged `base`."""
  with system.staged(tree) as draft:
    for path in python_files(base):
      if not _GENERATED.fullmatch(path):
        (draft / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(base / path, draft / path)
    system.git(draft, "init", "--initial-branch=patches")
    system.write(draft / ".git/info/exclude", b"__pycache__/\n")
    system.git(draft, "add", ".")
    system.git(draft, "commit", "--message=Upstream's Python files")
    system.git(draft, "tag", "base")
    system.write(draft / _VERSION_FILE, version.encode())


def check_version(tree: Path, version: str) -> None:
  file = tree / _VERSION_FILE
  if file.exists() and (found := file.read_text("utf-8")) != version:
    raise system.BuildError(
        f"{tree} holds TensorFlow {found}, but the project is based on"
        f" {version}. Save any work of yours that is there, and delete it."
    )


class WorkTree:
  """A repository made by `create`, with one commit for each patch."""

  def __init__(self, tree: Path, patches: Path):
    self._tree = tree
    self._patches = patches
    self._agreed_file = tree / ".git/agreed_series.json"

  def import_series(self, prefer_tree: bool = False) -> None:
    """Brings in what changed in the patch files, keeping work done here.

    Args:
      prefer_tree: Whether a commit wins over its file when both have changed.
    """
    self._check_idle()
    files = _essences(series.read(self._patches))
    agreed = self._agreed()
    if list(files.items()) == list(agreed.items()):
      return
    commits = self._commits()
    here = _essences({name: text for name, (_, text) in commits.items()})
    steps = []
    for name in {**files, **here}:
      if here.get(name) in (agreed.get(name), files.get(name)):
        if name in files:
          patch = shlex.quote(str(self._patches / name))
          steps.append(f"exec git am --3way --keep --keep-cr {patch}")
      elif files.get(name) != agreed.get(name) and not prefer_tree:
        raise system.BuildError(
            f"{name} has changed both in {self._patches} and in {self._tree}."
            " Make the commit what it should be, then run `ci/dev.py import"
            " --prefer_tree`."
        )
      elif name in commits:
        steps.append(f"pick {commits[name][0]}")
    self._rebase(steps, files)

  def export_series(self) -> list[str]:
    """Writes the commits as patch files, and returns what changed."""
    self.import_series()
    if status := system.git(self._tree, "status", "--short"):
      raise system.BuildError(
          f"Commit or stash the changes in {self._tree} first:\n{status}"
      )
    patches = {name: text for name, (_, text) in self._commits().items()}
    for name, text in patches.items():
      if re.search(r"(?m)^((new|deleted) file mode|rename from) ", text):
        raise system.BuildError(
            f"{name} adds, removes or renames a file. A patch only changes"
            " upstream's files: new ones go in the project's tensorflow/."
        )
    changes = series.write(self._patches, patches)
    system.write(self._agreed_file, json.dumps(_essences(patches)).encode())
    return changes

  def move_to(self, base: Path, version: str) -> None:
    """Rebases the commits onto the sources in another release's wheel."""
    old = system.git(self._tree, "rev-parse", "base").strip()
    with tempfile.TemporaryDirectory() as scratch:
      release = Path(scratch, "release")
      create(release, base, version)
      system.git(self._tree, "fetch", release, "+refs/tags/base:refs/tags/base")
    system.write(self._tree / _VERSION_FILE, version.encode())
    self._run_rebase("--onto=base", old)

  def _agreed(self) -> dict[str, str]:
    if not self._agreed_file.exists():
      return {}
    return json.loads(self._agreed_file.read_bytes())

  def _check_idle(self) -> None:
    if list(self._tree.glob(".git/rebase-*")) or system.git(
        self._tree, "ls-files", "--unmerged"
    ):
      raise system.BuildError(
          f"Git is in the middle of a merge in {self._tree}. Finish it first:"
          " `git status` there says how."
      )

  def _commits(self) -> dict[str, tuple[str, str]]:
    """Returns each commit's id and patch, by a name made from its subject."""
    commits = {}
    log = system.git(self._tree, "log", "--reverse", "--format=%H %f", "base..")
    for line in log.splitlines():
      commit, _, subject = line.partition(" ")
      name = re.sub(r"[^a-z0-9_]+", "-", subject.lower()) + ".patch"
      if name in commits:
        raise system.BuildError(
            f"Two commits in {self._tree} would both be {name}: squash them or"
            " reword one."
        )
      commits[name] = (commit, system.git(self._tree, *_FORMAT_PATCH, commit))
    return commits

  def _rebase(self, steps: list[str], files: dict[str, str]) -> None:
    """Rebuilds the branch as a rebase, which the user can mend or abort."""
    pending = self._agreed_file.with_suffix(".pending")
    system.write(pending, json.dumps(files).encode())
    finish = shlex.join(["mv", str(pending), str(self._agreed_file)])
    todo = self._tree / ".git/import_todo"
    system.write(todo, "\n".join([*steps, f"exec {finish}\n"]).encode())
    editor = shlex.join(["cp", str(todo)])
    self._run_rebase("--interactive", "base", GIT_SEQUENCE_EDITOR=editor)

  def _run_rebase(self, *args: str, **env: str) -> None:
    options = ("--quiet", "--autostash", "--empty=drop")
    try:
      system.git(self._tree, "rebase", *options, *args, **env)
    except system.BuildError as error:
      raise system.BuildError(
          f"{error}\n\nMend the conflict in {self._tree} and `git add` it. Run"
          " `git am --continue` if git stopped in a patch file, then `git"
          " rebase --continue`, then export."
      ) from None
    self._check_idle()


def _essences(patches: dict[str, str]) -> dict[str, str]:
  return {name: series.essence(text) for name, text in patches.items()}
