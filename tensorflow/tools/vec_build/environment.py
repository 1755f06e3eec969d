# SPDX-License-Identifier: Apache-2.0
"""The checkout's .venv: installing a wheel there, or just the edited files."""

from collections.abc import Collection, Mapping
import os
from pathlib import Path
import shutil
import sys
import zipfile

from vec_build import install_guard
from vec_build import native
from vec_build import overlay
from vec_build import pinned_file
from vec_build import system
from vec_build import work_tree
from vec_build.base_wheel import BaseWheel
from vec_build.project import BASES
from vec_build.project import Project


def python(project: Project) -> Path:
  return project.venv / "bin/python"


def variables(project: Project) -> dict[str, str]:
  """Returns the environment in which to run one of the project's scripts."""
  # The first is for the tests of this package.
  paths = [str(project.root / "tensorflow/tools"), os.getenv("PYTHONPATH")]
  return {
      **os.environ,
      "PYTHONPATH": os.pathsep.join(filter(None, paths)),
      # Or a script's neighbour, such as math.py, would hide a standard module.
      "PYTHONSAFEPATH": "1",
      # Without bytecode, each import of stock TensorFlow takes twice as long.
      "PYTHONDONTWRITEBYTECODE": "",
      # Or a pipeline that cannot be planned would run as written, and pass.
      "TF_DATA_VECTORIZE_MUST_PLAN": "1",
  }


def _site_packages(project: Project) -> Path:
  version = f"python{sys.version_info.major}.{sys.version_info.minor}"
  return project.venv / "lib" / version / "site-packages"


def _stamp(project: Project) -> Path:
  """The file with the installed wheel's digest, while that is unedited."""
  return project.venv / "installed_wheel"


def has_tensorflow(base: BaseWheel) -> bool:
  """Returns whether .venv has the base wheel, or one that was made from it."""
  # The CPU wheel's second name has no INSTALLER file.
  info = f"{base.distribution}-{base.project.version}[.+]*dist-info"
  return any(_site_packages(base.project).glob(f"{info}/INSTALLER"))


def install(base: BaseWheel, wheel: Path) -> None:
  """Installs a TensorFlow wheel in .venv, unless it is there and intact."""
  project = base.project
  site, stamp = _site_packages(project), _stamp(project)
  digest = pinned_file.sha256(wheel).encode()
  installed = has_tensorflow(base) and stamp.exists() and stamp.read_bytes()
  if installed == digest and not install_guard.notice(str(site)):
    return
  system.progress(f"Installing {wheel.name} in {project.venv}")
  stamp.unlink(missing_ok=True)
  if not (site / "pip").exists():
    system.run(sys.executable, "-m", "venv", "--clear", project.venv)
  pip = (python(project), "-m", "pip")
  system.run(*pip, "uninstall", "--yes", *BASES)
  # What `sync` added is unknown to pip.
  shutil.rmtree(site / "tensorflow", ignore_errors=True)
  system.run(*pip, "install", wheel)
  _link_stock(base)
  system.write(stamp, digest)


def open_work_tree(base: BaseWheel) -> work_tree.WorkTree:
  project = base.project
  if not project.work_tree.exists():
    work_tree.create(project.work_tree, base.unpacked(), project.version)
  work_tree.check_version(project.work_tree, project.version)
  return work_tree.WorkTree(project.work_tree, project.patches)


def sync(base: BaseWheel) -> None:
  """Makes .venv's TensorFlow match the sources, the work tree and the tests."""
  project = base.project
  if not has_tensorflow(base):
    raise system.BuildError("Run `ci/dev.py setup` first, to make .venv.")
  stock = base.unpacked()
  open_work_tree(base).import_series()
  files, edited = (
      {p: (tree / p).read_bytes() for p in work_tree.python_files(tree)}
      for tree in (stock, project.work_tree)
  )
  patched = {p: data for p, data in edited.items() if files.get(p) != data}
  files.update(
      overlay.files(base, files.__getitem__, patched, native.saved(project))
  )
  if _write(project, files):
    _stamp(project).unlink(missing_ok=True)
  _add_development_files(base, files)
  _link_stock(base)


def add_tests(base: BaseWheel, wheel: Path) -> None:
  """Adds the tests' helpers to an installed wheel, and changes nothing else."""
  with zipfile.ZipFile(wheel) as archive:
    _add_development_files(base, set(archive.namelist()))


def _add_development_files(base: BaseWheel, shipped: Collection[str]) -> None:
  """Adds tests and benchmarks, and removes Python files that are left over."""
  stock = base.unpacked()
  files = overlay.development_files(
      base.project, lambda path: (stock / path).read_bytes()
  )
  _write(base.project, {p: v for p, v in files.items() if p not in shipped})
  site = _site_packages(base.project)
  for path in work_tree.python_files(site):
    if path not in shipped and path not in files:
      (site / path).unlink()


def _write(project: Project, files: Mapping[str, bytes]) -> bool:
  """Writes files into site-packages, and returns whether any differed."""
  site = _site_packages(project)
  changed = [site / p for p, v in files.items() if system.write(site / p, v)]
  for file in changed:
    # Python would miss an edit that keeps a file's size and second.
    for cached in file.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
      cached.unlink()
  return bool(changed)


def _link_stock(base: BaseWheel) -> None:
  link, stock = base.project.venv / "stock", base.unpacked()
  if link.resolve() != stock.resolve():
    with system.staged(link) as draft:
      draft.symlink_to(stock)
