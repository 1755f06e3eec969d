# SPDX-License-Identifier: Apache-2.0
"""Runs test programs, and adds up their results.

pytest-xdist would import every file into each worker, but ours must run alone.
"""

import collections
from collections.abc import Sequence
from concurrent import futures
import json
import math
import os
from pathlib import Path
import re
import subprocess
import sys
import tempfile
import time

from vec_build import environment
from vec_build import native
from vec_build import system
from vec_build.base_wheel import BaseWheel
from vec_build.project import Project

Tally = collections.Counter[str]

_SECONDS_PER_FILE = 1200


def summary(tally: Tally) -> str:
  skipped = f", {tally['skipped']} skipped" if tally["skipped"] else ""
  return f"{tally['passed']} passed, {tally['failed']} failed{skipped}"


def tally_of(output: str, succeeded: bool) -> Tally:
  """Reads unittest's closing lines. A program that ran no test has failed."""
  reports = re.findall(r"(?m)^Ran (\d+) tests? in .*\n\n(.*)", output)
  ran, verdict = reports[-1] if reports else ("0", "")
  counts = {k: int(n) for k, n in re.findall(r"(\w[\w ]*)=(\d+)", verdict)}
  failed = sum(
      counts.get(kind, 0)
      for kind in ("failures", "errors", "unexpected successes")
  )
  skipped = counts.get("skipped", 0)
  passed = max(int(ran) - failed - skipped, 0)
  if not (succeeded and int(ran)):
    failed = max(failed, 1)
  return Tally(passed=passed, failed=failed, skipped=skipped)


def _run_file(project: Project, path: str) -> tuple[Tally, float, str]:
  """Runs one Python test, and returns its tally, seconds and what to print."""
  start = time.monotonic()
  with tempfile.TemporaryDirectory() as scratch:
    # A file, not a pipe, which a test's stray child could hold open.
    log = Path(scratch, "log")
    env = {**environment.variables(project), "TEST_TMPDIR": f"{scratch}/tmp"}
    os.mkdir(env["TEST_TMPDIR"])
    command = [environment.python(project), project.root / path]
    with log.open("wb") as out:
      try:
        status: int | str = subprocess.call(
            command,
            cwd=project.root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            timeout=_SECONDS_PER_FILE,
        )
      except subprocess.TimeoutExpired:
        status = "timed out"
    output = log.read_text("utf-8", errors="replace")
  tally = tally_of(output, succeeded=status == 0)
  seconds = time.monotonic() - start
  line = f"{path} ({summary(tally)}; {seconds:.0f} s)"
  if tally["failed"]:
    return tally, seconds, f"{output}\nFAILED {line}, exit status: {status}"
  return tally, seconds, f"ok     {line}"


def run_python(project: Project, paths: Sequence[str]) -> Tally:
  """Runs each test file in .venv, in a process of its own, one to a core."""
  system.progress(f"Running {len(paths)} Python test files")
  total = Tally()
  history = project.cache / "test_seconds.json"
  seconds = json.loads(history.read_bytes()) if history.exists() else {}
  longest_first = sorted(paths, key=lambda path: -seconds.get(path, math.inf))
  with futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    try:
      runs = {pool.submit(_run_file, project, p): p for p in longest_first}
      for run in futures.as_completed(runs):
        tally, seconds[runs[run]], text = run.result()
        total += tally
        print(text, flush=True)
    finally:
      pool.shutdown(cancel_futures=True)
  system.write(history, json.dumps(seconds).encode())
  return total


def run_cpp(base: BaseWheel, targets: Sequence[str]) -> Tally:
  """Runs Bazel's tests, each program of which counts as one."""
  system.progress("Running the C++ tests")
  total = Tally()
  with tempfile.NamedTemporaryFile() as events:
    options = ("--build_tests_only", f"--build_event_json_file={events.name}")
    try:
      native.bazel(base, "test", *options, *targets)
    except system.BuildError as error:
      print(error, file=sys.stderr)
      total["failed"] = 1
    lines = Path(events.name).read_bytes().splitlines()
  statuses = [
      event["testSummary"]["overallStatus"]
      for event in map(json.loads, lines)
      if "testSummary" in event
  ]
  passed = statuses.count("PASSED")
  return total | Tally(passed=passed, failed=len(statuses) - passed)
