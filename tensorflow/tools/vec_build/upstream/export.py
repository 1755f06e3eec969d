# SPDX-License-Identifier: Apache-2.0
"""Turns the features into commits in a checkout of upstream."""

from collections.abc import Collection, Iterator, Mapping, Sequence
import email
from pathlib import Path
import textwrap

from vec_build import series
from vec_build import system
from vec_build.project import Project
from vec_build.upstream import features
from vec_build.upstream import goldens
from vec_build.upstream import gradient_tables
from vec_build.upstream import plan
from vec_build.upstream import release_notes
from vec_build.upstream import wiring
from vec_build.upstream.buildozer import Buildozer
from vec_build.upstream.checkout import Checkout
from vec_build.upstream.weave import Weave

_UPSTREAM_API_DEFS = "tensorflow/core/api_def"
# The wheel has none of upstream's tests, so its series cannot hold these.
_TEST_PATCHES = Path(__file__).with_name("test_patches")


def sources_of(project: Project) -> dict[str, bytes]:
  """Returns the project's files that go upstream."""
  return {
      path: (project.root / path).read_bytes()
      for path in project.files()
      if path.startswith(("tensorflow/core/", "tensorflow/python/"))
      and not plan.matches(path, features.NOT_EXPORTED)
  }


def patches_of(project: Project) -> dict[str, str]:
  """Returns the wheel's patches, and those for upstream's tests."""
  return {**series.read(project.patches), **series.read(_TEST_PATCHES)}


def _message(step: plan.Step, patches: Mapping[str, str]) -> str:
  message = textwrap.dedent(step.feature.message).strip() + "\n"
  if step.patches:
    message += "\nChanges to existing files:\n"
  for name in step.patches:
    words = email.message_from_string(patches[name])["Subject"].split()
    item = " ".join(["-", *words])
    message += textwrap.fill(item, 72, subsequent_indent="  ") + "\n"
  return message


def _hidden(op: str) -> tuple[str, bytes]:
  """Returns the api_def that keeps an op's generated function private."""
  text = f'op {{\n  graph_op_name: "{op}"\n  visibility: HIDDEN\n}}\n'
  return f"{_UPSTREAM_API_DEFS}/python_api/api_def_{op}.pbtxt", text.encode()


def _commits(
    checkout: Checkout,
    buildozer: Buildozer,
    steps: Sequence[plan.Step],
    sources: Mapping[str, bytes],
    patches: Mapping[str, str],
) -> Iterator[tuple[str, dict[str, bytes]]]:
  """Yields each step's message, and the files that it changes."""
  base = checkout.tree
  for path in sorted(path for step in steps for path in step.files):
    if path in base.paths:
      raise system.BuildError(
          f"The checkout already has {path}. Start from upstream's release."
      )
  weave = Weave(patches, base.read)
  added: dict[str, bytes] = {}
  applied: set[str] = set()
  files: dict[str, bytes] = {}
  for count, step in enumerate(steps, 1):
    for path in step.files:
      moved = path.replace(plan.API_DEFS, f"{_UPSTREAM_API_DEFS}/base_api")
      added[moved] = sources[path]
    added.update(map(_hidden, step.feature.hidden_ops))
    applied.update(step.patches)
    patched = weave.files(applied)
    earlier = files
    files = {
        # An earlier commit's edit to a BUILD file may be needed no longer.
        **{path: base.read(path) for path in earlier if path in base.paths},
        **added,
        **patched,
        **wiring.files(buildozer, base, sources, added, patched),
        **goldens.files(checkout, added, patched),
        **gradient_tables.files(base, added),
        **release_notes.files(base, [s.feature.notes for s in steps[:count]]),
    }
    yield _message(step, patches), dict(files.items() - earlier.items())


def run(project: Project, root: Path, names: Collection[str] = ()) -> str:
  """Commits the named features, or all, and returns the new commits' log."""
  sources, patches = sources_of(project), patches_of(project)
  steps = plan.steps(features.FEATURES, sources, patches)
  if names:
    steps = plan.needed_by(names, steps)
  checkout = Checkout(root, project.version)
  buildozer = Buildozer(project.cache)
  return checkout.commit(_commits(checkout, buildozer, steps, sources, patches))
