# SPDX-License-Identifier: Apache-2.0
"""Runs workloads on this wheel and on stock TensorFlow, and compares them."""

import argparse
from collections.abc import Mapping, Sequence
import importlib
import os
import pathlib
import platform
import re
import sys
import tempfile

from tensorflow.python.data.vectorized_testing.helpers import stock

from . import measure
from . import peers
from . import report
from . import worker
from . import workload


def all_tables() -> list[workload.Table]:
  """Returns the `TABLES` of every `*_workloads.py` file beside this one."""
  files = sorted(pathlib.Path(__file__).parent.glob("*_workloads.py"))
  modules = [importlib.import_module(f".{f.stem}", __package__) for f in files]
  return [table for module in modules for table in module.TABLES]


def machine() -> str:
  cpuinfo = pathlib.Path("/proc/cpuinfo").read_text("utf-8")
  model = re.search(r"model name\s*: (.*)", cpuinfo)
  return (
      f"{len(os.sched_getaffinity(0))} cores of"
      f" {model[1] if model else platform.machine()}"
      f"{' with AVX-512' if 'avx512f' in cpuinfo else ''},"
      f" {platform.system()}, Python {platform.python_version()}"
  )


def select(
    tables: Sequence[workload.Table],
    names: Sequence[str],
    pythons: Mapping[str, worker.Python],
) -> list[tuple[workload.Table, list[workload.Workload]]]:
  """Returns the workloads that `names` ask for, by table.

  Args:
    tables: All tables.
    names: Names of tables and workloads. With none, all that can be run.
    pythons: The interpreter of each environment that is at hand.

  Raises:
    ValueError: If a name is unknown, or needs a peer that is not at hand.
  """
  selected, unknown = [], set(names)
  for table in tables:
    rows = []
    for row in table.workloads:
      asked = {table.name, row.name} & set(names)
      unknown -= asked
      needs = {row.program.environment, row.baseline.environment}
      missing = needs - set(pythons)
      if asked and missing:
        raise ValueError(f"{row.name} needs {missing.pop()}: pass --peers.")
      if asked or not (names or missing):
        rows.append(row)
    if rows:
      selected.append((table, rows))
  if unknown:
    raise ValueError(
        f"Nothing is named {', '.join(sorted(unknown))}: see --list."
    )
  return selected


def _parser() -> argparse.ArgumentParser:
  """Returns the command line's parser."""
  parser = argparse.ArgumentParser(prog="ci/benchmark.sh", description=__doc__)
  parser.add_argument(
      "names", nargs="*", help="tables or workloads to run (default: all)"
  )
  parser.add_argument("--list", action="store_true", help="print the names")
  parser.add_argument(
      "--print-only", action="store_true", help="leave the docs as they are"
  )
  parser.add_argument(
      "--runs",
      type=int,
      default=1,
      help="run each table so often, and keep each row's median run",
  )
  parser.add_argument(
      "--peers",
      action="store_true",
      help="also install other libraries and compare with them",
  )
  # ci/benchmark.sh passes these.
  for path in ("--peer-directory", "--docs"):
    parser.add_argument(
        path, required=True, type=pathlib.Path, help=argparse.SUPPRESS
    )
  return parser


def main(argv: Sequence[str], tables: Sequence[workload.Table]) -> int:
  """Runs the command. Its status is 1 if a ratio is below its floor."""
  parser = _parser()
  args = parser.parse_intermixed_args(argv)
  if args.runs < 1:
    parser.error("--runs must be at least 1.")
  if args.list:
    for table in tables:
      print(table.name, *(row.name for row in table.workloads), sep="\n  ")
    return 0
  stock_path = stock.environment()["PYTHONPATH"]
  pythons = {
      workload.OURS: worker.Python(sys.executable),
      workload.STOCK: worker.Python(sys.executable, stock_path),
  }
  if args.peers:
    pythons.update(peers.install(args.peer_directory))
  try:
    selected = select(tables, args.names, pythons)
  except ValueError as error:
    parser.error(str(error))

  below_floor = False
  for table, rows in selected:
    # Tables may give their files the same names.
    with tempfile.TemporaryDirectory() as directory:
      data = pathlib.Path(directory)
      print(table.title, flush=True)
      if table.write_data:
        table.write_data(data)
      how = machine(), table.memory, table.processor_time, table.most_samples
      figures = measure.median(
          [measure.measure(rows, pythons, data, *how) for _ in range(args.runs)]
      )
      for verdict in report.verdicts(table, figures):
        print(verdict.line, flush=True)
        below_floor |= verdict.below_floor
      if not args.print_only:
        report.write(args.docs, tables, figures)
  return int(below_floor)


if __name__ == "__main__":
  sys.exit(main(sys.argv[1:], all_tables()))
