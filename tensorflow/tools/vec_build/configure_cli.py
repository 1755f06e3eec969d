# SPDX-License-Identifier: Apache-2.0
"""The options of configure.py."""

import argparse
from pathlib import Path

from vec_build import native
from vec_build import system
from vec_build.base_wheel import BaseWheel
from vec_build.project import BASES
from vec_build.project import Project
from vec_build.project import Settings
from vec_build.project import TOOLCHAINS
from vec_build.upstream import export
from vec_build.upstream import features

_SETTINGS = {
    "base": f"the official wheel to start from: {' or '.join(BASES)}",
    "base_wheel": "that wheel's file, in place of a download",
    "local_version": "the label after the + in the wheel's version",
    "toolchain": f"the C++ compiler: {' or '.join(TOOLCHAINS)}",
    "vectorize_by_default": (
        "whether the wheel vectorizes unless TF_DATA_VECTORIZE=0: true (as when"
        " no value is given), false, 1 or 0"
    ),
    "zlib_ng_archive": "zlib-ng's source archive, in place of a download",
}


def _parser() -> argparse.ArgumentParser:
  parser = argparse.ArgumentParser(
      description="Configures the build. A setting that is not given keeps its"
      " last value. See docs/building.md.",
      allow_abbrev=False,
  )
  for name, text in _SETTINGS.items():
    if isinstance(getattr(Settings, name), bool):
      parser.add_argument(f"--{name}", nargs="?", const="true", help=text)
    else:
      parser.add_argument(f"--{name}", help=text)
  parser.add_argument(
      "--reset", action="store_true", help="start from the default settings"
  )
  parser.add_argument(
      "--tensorflow_source",
      type=Path,
      metavar="PATH",
      help="build nothing, but commit the project to this checkout of upstream",
  )
  parser.add_argument(
      "--feature",
      action="append",
      default=[],
      choices=[feature.name for feature in features.FEATURES],
      help="commit only this feature, after those it needs; can be repeated",
  )
  return parser


def main() -> None:
  parser = _parser()
  args = parser.parse_args()
  project = Project()
  given = {k: v for k in _SETTINGS if (v := getattr(args, k)) is not None}
  if args.tensorflow_source:
    if given or args.reset:
      parser.error("--tensorflow_source takes no setting of the wheel's build")
    root = args.tensorflow_source.expanduser().absolute()
    print(export.run(project, root, args.feature), end="")
    return
  if args.feature:
    parser.error("--feature needs --tensorflow_source")
  settings = Settings() if args.reset else project.load_settings()
  base = BaseWheel.select(project, settings.updated(given))
  base.archive()
  native.configure(base)
  project.save_settings(base.settings)
  default = "on" if base.settings.vectorize_by_default else "off"
  system.progress(
      f"Configured {base.settings.base} {base.our_version}, with the"
      f" {base.settings.toolchain} compiler and vectorization {default} by"
      " default"
  )
