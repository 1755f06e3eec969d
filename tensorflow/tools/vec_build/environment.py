# SPDX-License-Identifier: Apache-2.0
"""The checkout's .venv, and bringing edited files into it."""

from pathlib import Path
import sys

from vec_build import overlay
from vec_build import system
from vec_build import work_tree
from vec_build.base_wheel import BaseWheel
from vec_build.project import Project


def python(project: Project) -> Path:
  return project.venv / "bin/python"


def site_packages(project: Project) -> Path:
  version = f"python{sys.version_info.major}.{sys.version_info.minor}"
  return project.venv / "lib" / version / "site-packages"


def install(project: Project, wheel: Path) -> None:
  """Installs a TensorFlow wheel in .venv."""
  if not python(project).exists():
    system.run(sys.executable, "-m", "venv", project.venv)
  system.progress(f"Installing {wheel.name} in {project.venv}")
  pip = (python(project), "-m", "pip", "install", "--quiet", "--no-compile")
  system.run(*pip, wheel, show=True)


def open_work_tree(project: Project, base: BaseWheel) -> work_tree.WorkTree:
  if not project.work_tree.exists():
    work_tree.create(project.work_tree, base.unpacked())
  return work_tree.WorkTree(project.work_tree, project.patches)


def sync(project: Project, base: BaseWheel) -> None:
  """Makes .venv's TensorFlow match the sources, the work tree and the tests."""
  site = site_packages(project)
  if not (site / "tensorflow").exists():
    raise system.BuildError("There is no .venv yet: run `ci/dev.py setup`.")
  stock = base.unpacked()
  open_work_tree(project, base).import_series()
  files = {}
  for tree in (stock, project.work_tree):
    for path in work_tree.python_files(tree):
      files[path] = (tree / path).read_bytes()
  files.update(
      overlay.files(project, lambda p: (stock / p).read_bytes(), tests=True)
  )
  stale = set(work_tree.python_files(site)) - files.keys()
  for path in stale:
    (site / path).unlink()
  stale.update(p for p, data in files.items() if system.write(site / p, data))
  for path in stale:
    # Python would miss an edit that keeps a file's size and second.
    file = site / path
    for cached in file.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
      cached.unlink()
  link = project.venv / "stock"
  if link.resolve() != stock.resolve():
    with system.staged(link) as draft:
      draft.symlink_to(stock)
