# SPDX-License-Identifier: Apache-2.0
"""Works out which files and patches go into which commit."""

from collections.abc import Collection, Iterator, Mapping, Sequence
import dataclasses
import fnmatch
import re

from vec_build import system
from vec_build.upstream import imports
from vec_build.upstream import targets

OPS = "tensorflow/core/ops/vectorized"
API_DEFS = "tensorflow/core/api_def/vectorized"


@dataclasses.dataclass(frozen=True)
class Feature:
  """One pull request.

  Attributes:
    name: What `--feature` calls it.
    message: Its commit message.
    notes: Its lines in RELEASE.md, under the name of each area.
    files: Patterns of its own files, from tensorflow/. A file that no feature
      names is a helper, and goes with the first feature that uses it.
    patches: Patterns of its patches' names. Here as in `files`, the longest
      pattern that matches decides between features.
    requires: The features that it needs although it includes and imports none
      of their files.
    hidden_ops: Stock ops whose public Python function it replaces.
  """

  name: str
  message: str
  notes: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
  files: Sequence[str] = ()
  patches: Sequence[str] = ()
  requires: Sequence[str] = ()
  hidden_ops: Sequence[str] = ()


@dataclasses.dataclass(frozen=True)
class Step:
  """A feature, with everything that its commit needs."""

  feature: Feature
  files: frozenset[str]
  patches: tuple[str, ...]
  requires: frozenset[str]


def matches(name: str, patterns: Sequence[str]) -> bool:
  name = name.removeprefix("tensorflow/")
  return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def _owners(
    items: Collection[str], patterns: Mapping[str, Sequence[str]]
) -> dict[str, str]:
  """Gives each item to the feature with the longest pattern that matches."""
  by_length = sorted(
      (len(pattern), pattern, feature)
      for feature, own in patterns.items()
      for pattern in own
  )
  return {
      item: feature
      for _, pattern, feature in by_length
      for item in items
      if matches(item, [pattern])
  }


def _imported(source: bytes, sources: Collection[str]) -> Iterator[str]:
  for module in imports.modules(source, lazy=True):
    path = imports.path_of(module, sources) or ""
    yield re.sub(r".*/gen_(\w+)\.py", rf"{OPS}/\1.cc", path)


def _uses(sources: Mapping[str, bytes]) -> dict[str, set[str]]:
  """Returns the files that each file cannot go without."""
  uses: dict[str, set[str]] = {path: set() for path in sources}
  ours = targets.of_files(sources)
  for target in ours.values():
    below = [ours[dep].files for dep in target.deps if dep in ours]
    for path in target.files:
      uses[path].update(target.files, *below)
  for path, source in sources.items():
    if path.endswith(".py"):
      uses[path].update(_imported(source, sources))
    elif path.startswith(OPS):
      ops = re.findall(r'REGISTER_OP\("(\w+)"\)', source.decode())
      uses[path].update(f"{API_DEFS}/api_def_{op}.pbtxt" for op in ops)
  return {path: used & sources.keys() for path, used in uses.items()}


def steps(
    features: Sequence[Feature],
    sources: Mapping[str, bytes],
    patches: Mapping[str, str],
) -> list[Step]:
  """Returns a step for each feature, having placed every file and patch.

  Args:
    features: The features, in order.
    sources: The project's files that go upstream.
    patches: The series.
  """
  code = [path for path in sources if not path.endswith("/BUILD")]
  owners = _owners(code, {f.name: f.files for f in features})
  owners |= _owners(patches, {f.name: f.patches for f in features})
  uses = _uses(sources)
  for name, patch in patches.items():
    added = "\n".join(re.findall(r"(?m)^\+(.*)", patch)).encode()
    uses[name] = set(_imported(added, sources)) & sources.keys()
  result: list[Step] = []
  for feature in features:
    own = {path for path, owner in owners.items() if owner == feature.name}
    requires = dict.fromkeys(feature.requires, "its entry")
    pending = sorted(own)
    while pending:
      user = pending.pop()
      for path in uses[user] - own:
        if path in owners:
          requires[owners[path]] = f"{user}, which uses {path},"
        else:
          own.add(path)
          pending.append(path)
    for name, reason in requires.items():
      if name not in [step.feature.name for step in result]:
        raise system.BuildError(
            f"Feature {feature.name} must come after {name}: {reason} needs it."
        )
    files = frozenset(own & sources.keys())
    ordered = tuple(name for name in patches if name in own)
    result.append(Step(feature, files, ordered, frozenset(requires)))
  placed = {item for step in result for item in (*step.files, *step.patches)}
  if left := [item for item in (*code, *patches) if item not in placed]:
    raise system.BuildError(
        "These belong to no feature in vec_build/upstream/features.py:\n"
        + "\n".join(left)
    )
  return result


def needed_by(names: Collection[str], plan: Sequence[Step]) -> list[Step]:
  """Returns the steps of the named features, after those that they need."""
  known = [step.feature.name for step in plan]
  wanted = set(names)
  if unknown := sorted(wanted - set(known)):
    raise system.BuildError(
        f"Unknown feature {unknown[0]!r}: expected one of {', '.join(known)}."
    )
  for step in reversed(plan):
    if step.feature.name in wanted:
      wanted |= step.requires
  return [step for step in plan if step.feature.name in wanted]
