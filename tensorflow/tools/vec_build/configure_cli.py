# SPDX-License-Identifier: Apache-2.0
"""The options of configure.py."""

import argparse

from vec_build import native
from vec_build import system
from vec_build.base_wheel import BaseWheel
from vec_build.project import BASES
from vec_build.project import Project
from vec_build.project import Settings
from vec_build.project import TOOLCHAINS

_SETTINGS = {
    "base": f"the official wheel to start from: {' or '.join(BASES)}",
    "base_wheel": "that wheel's file, in place of a download",
    "local_version": "the label after the + in the wheel's version",
    "toolchain": f"the C++ compiler: {' or '.join(TOOLCHAINS)}",
}


def _parser() -> argparse.ArgumentParser:
  parser = argparse.ArgumentParser(
      description="Configures the build. A setting that is not given keeps its"
      " last value. See docs/building.md.",
      allow_abbrev=False,
  )
  for name, text in _SETTINGS.items():
    parser.add_argument(f"--{name}", help=text)
  parser.add_argument(
      "--reset", action="store_true", help="start from the default settings"
  )
  return parser


def main() -> None:
  args = _parser().parse_args()
  project = Project()
  given = {k: v for k in _SETTINGS if (v := getattr(args, k)) is not None}
  settings = Settings() if args.reset else project.load_settings()
  base = BaseWheel.select(project, settings.updated(given))
  base.archive()
  native.configure(base)
  project.save_settings(base.settings)
  system.progress(
      f"Configured {base.settings.base} {base.our_version}, with the"
      f" {base.settings.toolchain} compiler"
  )
