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
from vec_build.upstream import plan
from vec_build.upstream import wiring
from vec_build.upstream.checkout import Checkout
from vec_build.upstream.weave import Weave

_UPSTREAM_API_DEFS = "tensorflow/core/api_def"


def sources_of(project: Project) -> dict[str, bytes]:
  """Returns the project's files that go upstream."""
  return {
      path: (project.root / path).read_bytes()
      for path in project.files()
      if path.startswith(("tensorflow/core/", "tensorflow/python/"))
      and not plan.matches(path, features.NOT_EXPORTED)
  }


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
    steps: Sequence[plan.Step],
    sources: Mapping[str, bytes],
    patches: Mapping[str, str],
) -> Iterator[tuple[str, dict[str, bytes]]]:
  """Yields each step's message, and every file changed up to that step."""
  for path in sorted(path for step in steps for path in step.files):
    if path in checkout.paths:
      raise system.BuildError(
          f"The checkout already has {path}. Start from upstream's release."
      )
  weave = Weave(patches, checkout.read)
  added: dict[str, bytes] = {}
  applied: set[str] = set()
  for step in steps:
    for path in step.files:
      moved = path.replace(plan.API_DEFS, f"{_UPSTREAM_API_DEFS}/base_api")
      added[moved] = sources[path]
    added.update(map(_hidden, step.feature.hidden_ops))
    applied.update(step.patches)
    patched = weave.files(applied)
    builds = wiring.files(checkout, sources, added, patched)
    yield _message(step, patches), {**added, **patched, **builds}


def run(project: Project, root: Path, names: Collection[str] = ()) -> str:
  """Commits the named features, or all, and returns the new commits' log."""
  sources, patches = sources_of(project), series.read(project.patches)
  steps = plan.steps(features.FEATURES, sources, patches)
  if names:
    steps = plan.needed_by(names, steps)
  checkout = Checkout(root, project.version)
  return checkout.commit(_commits(checkout, steps, sources, patches))
