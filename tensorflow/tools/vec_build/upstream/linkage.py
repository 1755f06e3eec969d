# SPDX-License-Identifier: Apache-2.0
"""Holds the deps that a commit adds to Bazel's rules for a graph of targets."""

from collections.abc import Iterator, Mapping

from vec_build import system
from vec_build.upstream import targets
from vec_build.upstream.buildozer import Edit

NewDeps = Mapping[str, frozenset[str]]


def check(before: targets.Graph, graph: targets.Graph, new: NewDeps) -> None:
  """Raises an error if a new dep does not exist, or closes a cycle."""
  missing = [
      f"{label} depends on {dep}, which the checkout does not have."
      for label, deps in new.items()
      for dep in sorted(deps)
      # Bazel downloads the other repositories.
      if dep.startswith(("//", graph.xla)) and not graph.get(dep)
  ]
  if missing:
    raise system.BuildError("\n".join(missing))
  for label in new:
    # A cycle either has one of upstream's edited targets, or only new ones.
    dependents = targets.reached(
        label, graph.deps if before.get(label) else lambda t: new.get(t, ())
    )
    if label in dependents:
      cycle = [dependents[label], label]
      while cycle[0] != label:
        cycle.insert(0, dependents[cycle[0]])
      raise system.BuildError(
          "These targets would depend on each other:\n  "
          + "\n  -> ".join(cycle)
      )


def visibility_edits(graph: targets.Graph, new: NewDeps) -> Iterator[Edit]:
  """Yields what makes each new dep visible to the packages that now use it."""
  for label, deps in new.items():
    user = targets.package(label)
    for dep in sorted(deps):
      target = graph.get(dep)
      if not target or graph.is_visible(dep, target, user):
        continue
      if dep.startswith("@"):
        raise system.BuildError(f"{label} needs {dep}, which is not public.")
      if targets.UNKNOWN in target.visibility:
        system.progress(f"Cannot tell whether {dep} is visible to {label}")
        continue
      kept = () if target.has_visibility else target.visibility
      allowed = sorted({*kept, f"//{user}:__pkg__"})
      yield dep, " ".join(["add visibility", *allowed])
      # Bazel refuses this label beside another.
      yield dep, f"remove visibility {targets.PRIVATE}"
