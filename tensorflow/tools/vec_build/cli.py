# SPDX-License-Identifier: Apache-2.0
"""The commands of ci/dev.py. Each function's docstring is its help."""

import argparse
from collections.abc import Callable, Mapping, Sequence
import os
from pathlib import Path
import sys

from vec_build import environment
from vec_build import lint
from vec_build import native
from vec_build import suite
from vec_build import system
from vec_build import upgrade
from vec_build import wheel
from vec_build.base_wheel import BaseWheel
from vec_build.project import Project


def _compile_and_save(base: BaseWheel) -> Mapping[str, bytes]:
  files = native.build(base)
  native.save(base.project, files)
  return files


def _build_wheel(base: BaseWheel) -> Path:
  built = wheel.build(base, base.project.root / "dist", _compile_and_save)
  # One that differs only in its platform would spoil `pip install dist/*.whl`.
  for other in built.parent.glob(f"{built.name.rpartition('-')[0]}-*.whl"):
    if other != built:
      other.unlink()
  return built


def _files(project: Project, paths: Sequence[Path]) -> list[str]:
  """Returns the project's files that are in `paths`, or all if none is."""
  files = project.files()
  chosen = []
  for path in paths or [project.root]:
    within = path.resolve()
    found = [f for f in files if (project.root / f).is_relative_to(within)]
    if not found:
      raise system.BuildError(f"{path} is not among the project's files.")
    chosen += found
  return list(dict.fromkeys(chosen))


def _wheel(base: BaseWheel) -> None:
  """Builds the wheel into dist/."""
  print(_build_wheel(base))


def _install(base: BaseWheel) -> None:
  """Builds the wheel and installs it in .venv."""
  environment.install(base, _build_wheel(base))


def _setup(base: BaseWheel) -> None:
  """Makes .venv from the base wheel and our Python, and compiles nothing."""
  if not environment.has_tensorflow(base):
    environment.install(base, base.archive())
  environment.sync(base)


def _build(base: BaseWheel) -> None:
  """Compiles the C++ and brings it into .venv."""
  _compile_and_save(base)
  _setup(base)


def _sync(base: BaseWheel) -> None:
  """Brings edited Python files and patches into .venv."""
  environment.sync(base)


def _run(base: BaseWheel, *args: str) -> None:
  """Syncs, then runs .venv's Python with the arguments that follow."""
  environment.sync(base)
  python = environment.python(base.project)
  os.execve(python, (python, *args), environment.variables(base.project))


def _bazel(base: BaseWheel, *args: str) -> None:
  """Runs Bazel with the arguments that follow."""
  native.bazel(base, *args)


def _import(base: BaseWheel, prefer_tree: bool) -> None:
  """Makes the patch files commits in build/upstream."""
  environment.open_work_tree(base).import_series(prefer_tree)


def _export(base: BaseWheel) -> None:
  """Makes the commits in build/upstream patch files."""
  print("\n".join(environment.open_work_tree(base).export_series()))


def _upgrade(base: BaseWheel, version: str, dry_run: bool) -> None:
  """Moves to another release, and names each patch that no longer applies."""
  upgrade.run(base, version, dry_run)


def _lint(base: BaseWheel, paths: Sequence[Path], fix: bool) -> None:
  """Lints the given files and directories, or all."""
  files = _files(base.project, paths)
  if not environment.has_tensorflow(base):
    _setup(base)
  if failed := lint.run(base.project, files, fix):
    raise system.BuildError(f"See the findings of {', '.join(failed)} above.")


def _test(base: BaseWheel, paths: Sequence[Path]) -> None:
  """Lints and tests the wheel, or runs the given tests on the sources."""
  project = base.project
  files = _files(project, paths)
  python = [f for f in files if f.endswith("_test.py")]
  cpp = [f for f in files if f.endswith("_test.cc")]
  if not python and not cpp:
    raise system.BuildError("Expected a *_test.py or *_test.cc file.")
  tally = suite.Tally()
  if not paths:
    built = _build_wheel(base)
    environment.install(base, built)
    environment.add_tests(base, built)
    tally["failed"] = len(lint.run(project, files))
  elif python:
    (_build if native.is_stale(project) else _setup)(base)
  if cpp:
    packages = [f"//{Path(file).parent}:all" for file in cpp]
    tally += suite.run_cpp(base, packages if paths else ["//tensorflow/..."])
  if python:
    tally += suite.run_python(project, python)
  print(suite.summary(tally))
  sys.exit(bool(tally["failed"]))


def _parser() -> argparse.ArgumentParser:
  parser = argparse.ArgumentParser(description="See docs/development.md.")
  commands = parser.add_subparsers(metavar="COMMAND", required=True)

  def add(function: Callable[..., None]) -> argparse.ArgumentParser:
    name, text = function.__name__[1:], function.__doc__
    command = commands.add_parser(name, help=text, description=text)
    command.set_defaults(function=function)
    return command

  for function in (_wheel, _install, _setup, _build, _sync, _run, _bazel):
    add(function)
  add(_import).add_argument(
      "--prefer_tree",
      action="store_true",
      help="keep the commit where both it and its file have changed",
  )
  add(_export)
  mover = add(_upgrade)
  mover.add_argument("version")
  mover.add_argument("--dry_run", action="store_true", help="change nothing")
  linter = add(_lint)
  linter.add_argument("--fix", action="store_true", help="mend what tools can")
  for command in (linter, add(_test)):
    command.add_argument("paths", nargs="*", type=Path)
  return parser


def main() -> None:
  # The arguments of these two belong to another program.
  split = 2 if sys.argv[1:2] in (["run"], ["bazel"]) else len(sys.argv)
  options = vars(_parser().parse_args(sys.argv[1:split]))
  project = Project()
  base = BaseWheel.select(project, project.load_settings())
  options.pop("function")(base, *sys.argv[split:], **options)
