# SPDX-License-Identifier: Apache-2.0
"""The C++ compiler, as options for Bazel."""

import os
import shutil

from vec_build import system
from vec_build.project import Project
from vec_build.project import Settings

# Another compiler's new warnings must not stop a user's build.
_TESTED_GCC = "12"


def bazel_options(project: Project, settings: Settings) -> list[str]:
  """Returns the options of `bazel build` that select the compiler."""
  names = [os.environ["CC"]] if os.environ.get("CC") else ["gcc", "clang"]
  compiler = next(filter(None, map(shutil.which, names)), None)
  if not compiler:
    raise system.BuildError(
        f"No C++ compiler: found no {' or '.join(names)} on PATH. Install one,"
        " or configure with --toolchain=manylinux."
    )
  options = [f"--repo_env=CC={compiler}"]
  if system.run(compiler, "-dumpversion").strip() == _TESTED_GCC:
    options.append("--copt=-Werror")
  return options
