# SPDX-License-Identifier: Apache-2.0
"""The commands of ci/dev.py."""

import argparse
import os
from pathlib import Path
import sys

from vec_build import environment
from vec_build import native
from vec_build.base_wheel import BaseWheel
from vec_build.project import Project


def main() -> None:
  parser = argparse.ArgumentParser()
  commands = parser.add_subparsers(dest="command", required=True)
  for name in ("setup", "build", "sync", "export"):
    commands.add_parser(name)
  commands.add_parser("import").add_argument("--prefer_tree", action="store_true")
  commands.add_parser("run").add_argument("args", nargs=argparse.REMAINDER)
  project = Project()
  if sys.argv[1:2] == ["bazel"]:
    native.configure(project, BaseWheel.select(project, project.load_settings()))
    return native.bazel(project, *sys.argv[2:])
  args = parser.parse_args(sys.argv[1:2] if sys.argv[1:2] == ["run"] else None)
  base = BaseWheel.select(project, project.load_settings())
  if args.command == "import":
    environment.open_work_tree(project, base).import_series(args.prefer_tree)
  elif args.command == "export":
    print("\n".join(environment.open_work_tree(project, base).export_series()))
  else:
    if args.command == "setup":
      environment.install(project, base.archive())
    if args.command == "build":
      native.build(project, base)
    environment.sync(project, base)
    if args.command == "run":
      python = environment.python(project)
      os.execve(python, [python, *sys.argv[2:]], {**os.environ, "PYTHONSAFEPATH": "1"})
