# SPDX-License-Identifier: Apache-2.0
"""Times each converter against stock's `tf.vectorized_map`, at three sizes."""

import argparse
from collections.abc import Sequence
import contextlib
import functools
import itertools
import pathlib
import statistics
import sys
from typing import Any

from tensorflow.python.data.vectorized_testing.helpers import stock

from . import converter_programs
from . import fingerprint
from . import main as main_lib
from . import worker
from . import workload

# The number of rows, and the side of each.
_SIZES = ((256, 8), (64, 32), (16, 192))
_COLUMNS = list(itertools.product((True, False), _SIZES))
_SAMPLES = 5
_SAMPLE_SECONDS = 0.01
# A figure below this is the median of several runs.
_CLOSE = 0.95
_RUNS = 5
_LATER_SAMPLES = 15
# Level with stock, within the noise.
_FLOOR = 0.85

# A case's name, the number of rows, their side, and whether shapes are static.
_Cell = tuple[str, int, int, bool]

_MARKER = "<!-- ci/benchmark.sh writes everything below this line. -->\n"
_PAGE = pathlib.Path(__file__).parents[5] / "docs" / "converter_speeds.md"


class _Workers(contextlib.ExitStack):
  """A process for this wheel and one for stock."""

  def __init__(self) -> None:
    super().__init__()
    paths = "", stock.environment()["PYTHONPATH"]
    self._pythons = [worker.Python(sys.executable, path) for path in paths]
    self._ours, self._stock = map(self._start, self._pythons)

  def _start(self, python: worker.Python) -> worker.Worker:
    return self.enter_context(contextlib.closing(worker.Worker(python)))

  def have_same_ops(self, cell: _Cell) -> bool:
    prepare = functools.partial(converter_programs.prepare_listing, *cell)
    request = "prepare", 0, workload.Program(prepare), pathlib.Path(), True
    ours, theirs = self._ours.call(*request), self._stock.call(*request)
    return not fingerprint.difference(ours, theirs, workload.Same.ELEMENTS, 0)

  def ratio(self, cell: _Cell, samples: int) -> float | None:
    """Returns how many times faster this wheel is, or None if stock fails."""
    prepare = functools.partial(converter_programs.prepare, *cell)
    request = "prepare", 0, workload.Program(prepare), pathlib.Path(), True
    ours = self._ours.call(*request)
    try:
      theirs = self._stock.call(*request)
    except ChildProcessError:
      self._stock = self._start(self._pythons[1])
      return None
    same = workload.Same.ELEMENTS
    if cell[0].startswith(converter_programs.STATEFUL):
      same = workload.Same.SHAPES
    if difference := fingerprint.difference(ours, theirs, same, 1e-3):
      raise ValueError(f"{cell} differs from stock: {difference}.")
    sample = "sample", 0, True, _SAMPLE_SECONDS
    return statistics.median(
        self._stock.call(*sample) / self._ours.call(*sample)
        for _ in range(samples)
    )


def _ratios(cells: Sequence[_Cell]) -> dict[_Cell, float | None]:
  """Measures `cells`, and those that are close again in new processes.

  A process may keep a pace of its own, which more samples do not even out.

  Args:
    cells: What to measure.
  """
  found: dict[_Cell, list[Any]] = {cell: [] for cell in cells}
  for run in range(_RUNS):
    print(f"Run {run + 1}: {len(cells)} figures", file=sys.stderr, flush=True)
    with _Workers() as workers:
      for cell in cells:
        samples = _LATER_SAMPLES if run else _SAMPLES
        found[cell].append(workers.ratio(cell, samples))
    cells = [cell for cell in cells if (found[cell][0] or 1) < _CLOSE]
  return {cell: x[0] and statistics.median(x) for cell, x in found.items()}


def _with_same_ops(ratios: dict[_Cell, float | None]) -> set[_Cell]:
  """Returns the cells that are close although both wheels run the same ops."""
  close = [cell for cell, ratio in ratios.items() if (ratio or 1) < _CLOSE]
  with _Workers() as workers:
    return set(filter(workers.have_same_ops, close))


def _line(cells: Sequence[str]) -> str:
  return f"| {' | '.join(cells)} |"


def _text(ratio: float | None, has_same_ops: bool) -> str:
  if ratio is None:
    return "–"
  text = f"{ratio:.{2 if ratio < 3 else 1 if ratio < 30 else 0}f}"
  if has_same_ops:
    return f"{text} ="
  return f"**{text}**" if ratio < _FLOOR else text


def main(argv: Sequence[str]) -> int:
  """Runs the command. Its status is 1 if a ratio is below the floor."""
  parser = argparse.ArgumentParser(
      prog="ci/benchmark.sh --converters", description=__doc__
  )
  parser.add_argument("ops", nargs="*", help="ops to print (default: all)")
  wanted = parser.parse_args(argv).ops
  cases = sorted(converter_programs.cases(_SIZES[0][1]))
  op_of = {name: name.partition(":")[0] for name in cases}
  if unknown := set(wanted) - set(op_of.values()):
    parser.error(f"No case is for {', '.join(sorted(unknown))}.")
  table = {
      name: [(name, *size, known) for known, size in _COLUMNS]
      for name in cases
      if op_of[name] in wanted or not wanted
  }
  ratios = _ratios([cell for cells in table.values() for cell in cells])
  same = _with_same_ops(ratios)
  titles = [f"{r}, {n}{'' if known else ' ?'}" for known, (r, n) in _COLUMNS]
  lines = [_line(["op", *titles]), _line(["---", *["---:"] * len(titles)])]
  for name, cells in table.items():
    title = "`{}`{}{}".format(*name.partition(":"))
    texts = [_text(ratios[cell], cell in same) for cell in cells]
    lines.append(_line([title, *texts]))
  print(*lines, sep="\n")
  if not wanted:
    lines += ["", f"On {main_lib.machine()}.", ""]
    text = _PAGE.read_text("utf-8").partition(_MARKER)[0] + _MARKER
    _PAGE.write_text("\n".join([text, *lines]), "utf-8")
  return int(any((ratios[c] or 1) < _FLOOR for c in ratios.keys() - same))


if __name__ == "__main__":
  sys.exit(main(sys.argv[1:]))
