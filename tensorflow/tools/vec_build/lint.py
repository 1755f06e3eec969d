# SPDX-License-Identifier: Apache-2.0
"""Runs the linters, each on the files of its language."""

from collections.abc import Iterator, Sequence
from pathlib import Path
import re
import sys

from vec_build import environment
from vec_build import packages
from vec_build import system
from vec_build.project import Project

_FROM_PYPI = (
    "clang-format==23.1.3",
    "cpplint==2.0.2",
    "mypy==2.4.1",
    "ruff==0.17.5",
)
_BUILDIFIER = "buildifier ==8.5.1"

_PYTHON = r".*\.py"
_TYPED_PYTHON = (
    r"(?!.*_test(_base|_util)?\.py|.*(tests|testing)/(?!benchmarks)).*\.py"
)
_CPP = r".*\.(cc|h)"
_BAZEL = r"(.*[/.])?(BUILD|WORKSPACE|bzl)"


def _commands(
    project: Project, fix: bool
) -> Iterator[tuple[str, list[str | Path]]]:
  """Yields each linter's command, after the pattern of the files it reads."""
  tools = packages.python_with(project.cache, *_FROM_PYPI).parent
  buildifier = packages.conda_prefix(project.cache, _BUILDIFIER)
  ruff = ["--quiet", "--output-format=concise", "--fix" if fix else "--no-fix"]
  yield _PYTHON, [tools / "ruff", "check", *ruff]
  python = f"--python-executable={environment.python(project)}"
  yield _TYPED_PYTHON, [tools / "mypy", "--no-error-summary", python]
  clang_format = ["-i"] if fix else ["--dry-run", "--Werror"]
  yield _CPP, [tools / "clang-format", *clang_format]
  yield _CPP, [tools / "cpplint", "--quiet", "--repository=."]
  mode = ["-mode=fix"] if fix else ["-mode=check"]
  # The rules that these warnings would have us load are a download.
  warnings = "-warnings=-native-cc-binary,-native-cc-library,-native-cc-test"
  yield _BAZEL, [buildifier / "bin/buildifier", "-lint=warn", warnings, *mode]


def run(project: Project, files: Sequence[str], fix: bool = False) -> list[str]:
  """Lints `files`, and returns the names of the linters that found faults."""
  failed = []
  for pattern, command in _commands(project, fix):
    name = Path(command[0]).name
    if chosen := [f"./{f}" for f in files if re.fullmatch(pattern, f)]:
      system.progress(f"Running {name} on {len(chosen)} files")
      try:
        system.run(*command, *chosen, cwd=project.root, show=True)
      except system.BuildError:
        print(f"FAILED {name}", file=sys.stderr)
        failed.append(name)
  return failed
