# SPDX-License-Identifier: Apache-2.0
"""The C++ compiler, as options for Bazel."""

import os
import shutil

from vec_build import packages
from vec_build import system
from vec_build.project import Project
from vec_build.project import Settings

# Another compiler's new warnings must not stop a user's build.
_TESTED_GCC = "12"

_MANYLINUX = ("gxx_impl_linux-64 ==12.4.0", "sysroot_linux-64 ==2.17")


def _system_compiler() -> str:
  names = [os.environ["CC"]] if os.environ.get("CC") else ["gcc", "clang"]
  compiler = next(filter(None, map(shutil.which, names)), None)
  if not compiler:
    raise system.BuildError(
        f"No C++ compiler: found no {' or '.join(names)} on PATH. Install one,"
        " or configure with --toolchain=manylinux."
    )
  return compiler


def _manylinux_options(project: Project) -> list[str]:
  prefix = packages.conda_prefix(project.cache, *_MANYLINUX)
  target = "x86_64-conda-linux-gnu"
  compiler = prefix / f"bin/{target}-gcc"
  # Conda's own specs would make the library search this cache at run time.
  specs = prefix / "builtin.specs"
  system.write(specs, system.run(compiler, "-dumpspecs").encode())
  return [
      f"--repo_env=CC={compiler}",
      f"--repo_env=AR={prefix}/bin/{target}-ar",
      f"--linkopt=-specs={specs}",
      f"--linkopt=-Wl,--sysroot={prefix / target / 'sysroot'}",
      # Conda's own linker, and not the machine's gold or lld.
      "--linkopt=-fuse-ld=bfd",
      "--nostart_end_lib",
  ]


def bazel_options(project: Project, settings: Settings) -> list[str]:
  """Returns the options of `bazel build` that select the compiler."""
  if settings.toolchain == "manylinux":
    return _manylinux_options(project)
  compiler = _system_compiler()
  options = [f"--repo_env=CC={compiler}"]
  if system.run(compiler, "-dumpversion").strip() == _TESTED_GCC:
    options.append("--copt=-Werror")
    # This one comes from inlined code of dataset.h, system header or not.
    options.append("--per_file_copt=_unit_@-Wno-maybe-uninitialized")
  return options
