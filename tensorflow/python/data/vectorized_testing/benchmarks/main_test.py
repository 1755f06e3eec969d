# SPDX-License-Identifier: Apache-2.0
"""Tests for the benchmark command's checks and reports. None is timed."""

import dataclasses
import functools
import operator
import os
import pathlib
import re
import subprocess
import sys
from unittest import mock
from xml.etree import ElementTree

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters.testing import oracle

# The package is a top-level one, as ci/benchmark.sh runs it.
sys.path.append(str(pathlib.Path(__file__).parents[1]))

from benchmarks import converter_programs
from benchmarks import fingerprint
from benchmarks import main
from benchmarks import measure
from benchmarks import simulated_host
from benchmarks import worker
from benchmarks import workload

Same = workload.Same
PYTHONS = {workload.OURS: worker.Python(sys.executable)}


def _characters(attribute):
  """A program that yields the characters of a part of the data's path."""
  return workload.Program(operator.attrgetter(attribute))


def _row(name, program=None, baseline=None, floor=None):
  program = program or _characters("name")
  return workload.Workload(name, name, "b", program, baseline or program, floor)


def _figure(ratio, machine="a machine"):
  return measure.Figure(1.0, ratio, None, machine)


class FingerprintTest(tf.test.TestCase, parameterized.TestCase):

  def _difference(self, a, b, same=Same.ELEMENTS, tolerance=0.0):
    a, b = (fingerprint.of(x, keep_floats=True) for x in (a, b))
    return fingerprint.difference(a, b, same, tolerance)

  @parameterized.parameters(
      ([np.array([1, 2])], [np.array([2, 1])], "values"),
      ([np.zeros(2, "i4")], [np.zeros(2, "f4")], "int32 against float32"),
      ([np.zeros((2, 3))], [np.zeros((3, 2))], "shapes"),
      ([1, 1], [1], "shapes"),
      ([b"a\0"], [b"a"], "values"),
      ([b"ab", b"c"], [b"a", b"bc"], "values"),
      ([(1, 2)], [1], "components"),
      ([{"a": 1, "b": 2}], [{"b": 1, "a": 2}], "values"),
      ([], [], "nothing"),
  )
  def testDifferent(self, a, b, message):
    self.assertIn(message, self._difference(a, b))

  def testComposites(self):
    a, b = tf.ragged.constant([[1], [2, 3]]), tf.ragged.constant([[1, 2], [3]])
    self.assertIsNone(self._difference([a, a], [a, a]))
    self.assertIsNotNone(self._difference([a], [b]))
    self.assertIsNotNone(self._difference([a.to_sparse()], [b.to_sparse()]))

  def testBatchBoundaries(self):
    a, b = (np.split(np.arange(6), n) for n in (2, 3))
    self.assertIsNotNone(self._difference(a, b))
    self.assertIsNone(self._difference(a, b, Same.VALUES))
    self.assertIsNotNone(self._difference(a, b[::-1], Same.VALUES))

  def testShapesOnly(self):
    a, b = np.split(np.arange(6), 2), np.split(np.arange(6), 3)
    self.assertIsNone(self._difference(a, a[::-1], Same.SHAPES))
    self.assertIn("shapes", self._difference(a, b, Same.SHAPES))
    self.assertIn("shapes", self._difference(a, a[:1], Same.SHAPES))

  def testRowsInAnyOrder(self):
    rows = np.arange(8.0).reshape(4, 2)
    others = rows[::-1], rows[:, ::-1], rows[[0, 1, 2, 2]]
    differences = [
        self._difference(np.split(rows, 2), np.split(other, 2), Same.ROWS)
        for other in others
    ]
    self.assertEqual(differences, [None, *["component 0 has other rows"] * 2])

  def testToleranceIsForFloatsOnly(self):
    self.assertIsNotNone(self._difference([1.0], [1.0001]))
    self.assertIsNone(self._difference([1.0], [1.0001], tolerance=1e-3))
    self.assertIsNotNone(self._difference([1.0], [1.01], tolerance=1e-3))
    self.assertIsNotNone(self._difference([10000], [10001], tolerance=1e-3))


class ConverterProgramsTest(tf.test.TestCase):

  def testEveryConverterHasACase(self):
    covered = set(converter_programs.NOT_COMPARABLE)
    for name, (fn, args) in converter_programs.cases(8).items():
      makers = [getattr(arg, "make", arg) for arg in args]
      row = [tf.constant(f(np.random.default_rng(0), 1))[0] for f in makers]
      traced = tf.function(fn, autograph=False).get_concrete_function(*row)
      op_type = name.partition(":")[0]
      self.assertIn(op_type, oracle.op_types(traced))
      covered.add(op_type)
    self.assertEmpty(set(registry.converters()) - covered)


class CommandTest(tf.test.TestCase, parameterized.TestCase):

  def setUp(self):
    super().setUp()
    self.docs = pathlib.Path(self.create_tempdir().full_path)
    (self.docs / "charts").mkdir()
    (self.docs / "charts/figures.json").write_text("{}")
    self._show("machine", "t", "u")
    peer = workload.Program(str, "peer")
    self.tables = [
        workload.Table("t", "T <&>", [_row("a", floor=2), _row("b")], None, 3),
        workload.Table("u", "U", [_row("c"), _row("d", baseline=peer)]),
    ]

  def _show(self, *names):
    places = [f"<!-- ci/benchmark.sh: {n} -->\n<!-- end -->" for n in names]
    page = "\n".join(["Method.", *places, "![T](charts/t.svg)"])
    (self.docs / "benchmarks.md").write_text(page)

  def _selected(self, *names):
    selected = main.select(self.tables, names, PYTHONS)
    return [row.name for _, rows in selected for row in rows]

  def _command(self, *argv):
    paths = ["--docs", str(self.docs), "--peer-directory", str(self.docs)]
    return main.main([*paths, *argv], self.tables)

  def _main(self, figures, *argv):
    with mock.patch.object(measure, "measure", return_value=figures):
      return self._command(*argv)

  def _page(self):
    return (self.docs / "benchmarks.md").read_text("utf-8")

  def testNamesAreUnique(self):
    tables = main.all_tables()
    names = [x.name for t in tables for x in (t, *t.workloads)]
    self.assertContainsSubset(["batched_ops", "read_large"], names)
    self.assertCountEqual(names, set(names))

  def testSelection(self):
    self.assertEqual(self._selected(), ["a", "b", "c"])
    self.assertEqual(self._selected("c", "t"), ["a", "b", "c"])
    self.assertEqual(self._selected("b"), ["b"])
    with self.assertRaisesRegex(ValueError, "named x"):
      self._selected("a", "x")
    with self.assertRaisesRegex(ValueError, "d needs peer"):
      self._selected("u")

  def testPartialRunKeepsOtherFigures(self):
    self.assertEqual(self._main({"a": _figure(4), "b": _figure(9)}, "t"), 0)
    self.assertRegex(self._page(), r"geometric mean.*\*\*6.0×")
    self._main({"b": _figure(16, "another")}, "b")
    self._main({"c": _figure(0.5)}, "c")
    self._main({"a": _figure(7)}, "a", "--print-only")
    for text in ("Method.", "4.0×", "16.0×", "8.0×", "0.50×", "on another"):
      self.assertIn(text, self._page())
    self.assertNotIn("9.0×", self._page())
    chart = ElementTree.parse(self.docs / "charts/t.svg").getroot()
    self.assertContainsSubset(["T <&>", "4.0×", "16.0×"], chart.itertext())

  def testFloors(self):
    self.assertEqual(self._main({"a": _figure(1.9)}, "a"), 1)
    self.assertEqual(self._main({"a": _figure(2), "b": _figure(2)}, "t"), 1)

  def testPageChoosesItsTables(self):
    self._show("t")
    self._main({"c": _figure(5)}, "c")
    self.assertNotIn("5.0×", self._page())
    self.assertEqual((self.docs / "charts/figures.json").read_text(), "{}\n")

  def testEveryPlaceInTheManualIsATable(self):
    page = pathlib.Path(__file__).parents[5] / "docs/benchmarks.md"
    places = re.findall(r"ci/benchmark.sh: (\w+)", page.read_text("utf-8"))
    self.assertIn("real", places)
    names = [table.name for table in main.all_tables()]
    self.assertContainsSubset(places, ["machine", *names])

  def testSecondBaselineIsAColumn(self):
    second = dataclasses.replace(_row("b"), against="hand", beside="a")
    self.tables = [workload.Table("t", "T", [_row("a"), second], None, 5)]
    self._show("t")
    self.assertEqual(self._main({"a": _figure(8), "b": _figure(2)}, "t"), 0)
    self.assertIn("| speed | speed over hand |", self._page())
    self.assertIn("| 1 s | 8 s | **8.0×** | **2.00×** |", self._page())
    self.assertNotIn("`b`", self._page())

  def testShareOfTheIdeal(self):
    rows = [
        dataclasses.replace(_row(name), ideal_seconds=ideal)
        for name, ideal in (("a", 0.9), ("b", 0.4))
    ]
    self.tables = [workload.Table("t", "T", rows, ideal_floor=0.7)]
    self._show("t")
    self.assertEqual(self._main({"a": _figure(2)}, "a"), 0)
    self.assertIn("| 1 s | 2 s | **2.00×** | 90% |", self._page())
    self.assertEqual(self._main({"a": _figure(2), "b": _figure(2)}, "t"), 1)
    self.assertRegex(self._page(), r"geometric mean.*\| 60% \|")

  def testSimulatedHost(self):
    simulated_host.build(self.docs)
    script = "import os; print(len(os.sched_getaffinity(0)))"
    cores = subprocess.check_output(
        [sys.executable, "-c", script],
        env={**os.environ, **simulated_host.Host(37)(self.docs)},
    )
    self.assertEqual(int(cores), 37)

  def testMemory(self):
    large, small = (
        workload.Program(functools.partial(functools.partial, np.full, size))
        for size in (10**7, 1)
    )
    row = workload.Workload("a", "a", "b", large, small, same=Same.NOTHING)
    figures = measure.measure([row], PYTHONS, 1.0, "m", memory=True)
    self.assertGreater(figures["a"].peak_bytes[0], 75e6)
    self.assertLess(figures["a"].peak_bytes[1], 20e6)
    self._main({"c": measure.Figure(1, 2, None, "m", (8e7, 1e6))}, "c")
    self.assertIn("| 1 s, 80 MB | 2 s, 1 MB |", self._page())

  def testKeepsEachRowsMedianRun(self):
    ratios = (9, 4), (3, 8), (5, 2)
    runs = [{"a": _figure(a), "b": _figure(b)} for a, b in ratios]
    with mock.patch.object(measure, "measure", side_effect=runs):
      self._command("--runs", "3", "t")
    self.assertRegex(self._page(), r"`a` .* 5 s .*\n.*`b` .* 4 s ")

  def testProcessorTimeForEachRow(self):
    row = dataclasses.replace(_row("c"), rows=1000)
    self.tables = [workload.Table("u", "U", [row], processor_time=True)]
    self._show("u")
    replies = {
        "prepare": fingerprint.of([1], keep_floats=False),
        "sample": 25e-6,
        "peak_bytes": 0,
    }
    with mock.patch.object(worker, "Worker") as process:
      call = process.return_value.call
      call.side_effect = lambda method, *_: replies[method]
      self._command()
    call.assert_any_call("sample", 0, True)
    self.assertIn("| 25 ns | 25 ns |", self._page())

  @parameterized.parameters((True, 12), (False, 2))
  def testTimeOfIter(self, times_iter, seconds):
    now = [0]

    def elements():
      now[0] += 2
      yield 1

    class Dataset:

      def __iter__(self):
        now[0] += 10
        return elements()

    program = workload.Program(lambda _: Dataset(), times_iter=times_iter)
    programs = worker._Programs()
    programs.prepare(0, program, self.docs, keep_floats=False)
    with mock.patch.object(worker.time, "perf_counter", lambda: now[0]):
      self.assertEqual(programs.sample(0, False, seconds=30), seconds)

  def testWorkersCompareResults(self):
    run = functools.partial(
        measure.measure, pythons=PYTHONS, data=self.docs / "x.y", machine="m"
    )
    figures = run([_row("a", _characters("stem"), _characters("stem"))])
    self.assertEqual(list(figures), ["a"])
    with self.assertRaisesRegex(measure.DifferentResultsError, "a differs"):
      run([_row("a", _characters("stem"), _characters("name"))])
    with self.assertRaisesRegex(ChildProcessError, "no attribute 'absent'"):
      run([_row("a", _characters("absent"))])


if __name__ == "__main__":
  tf.test.main()
