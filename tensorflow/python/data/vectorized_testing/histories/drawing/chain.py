# SPDX-License-Identifier: Apache-2.0
"""A random pipeline while it grows, with what keeps stock deterministic."""

from collections.abc import Sequence
import hashlib
import textwrap
from typing import Any

from tensorflow.python.data.vectorized_testing.histories.drawing import choices

AUTOTUNE = -1
COUNTS = (1, 3, 10, 70)


def definition(name: str, parameters: str, lines: Sequence[str]) -> str:
  body = textwrap.indent("\n".join(lines), "  ")
  return f"def {name}({parameters}):\n{body}"


class Chain(choices.Chooser):
  """The Python of a pipeline, and what is known of it.

  Attributes:
    functions: The definitions of its functions.
    lines: The statements that build it, as `ds`.
    options: The statements that set its `options`.
    skipped: The pass that its plan is made without, if any.
    keys: The keys of its elements so far: see `steps`.
    bare: If its elements are single tensors, the key that they stand for.
    sequential: Whether stock reads nothing ahead, anywhere in it.
    fuses: Whether stock fuses a `map` with the `batch` after it.
    starts_early: Whether stock reads ahead as soon as an iterator is made.
    has_state: Whether an iterator may depend on those that came before it.
    counts_rows: Whether it has state that depends on how many rows were read.
    races: Whether a stage reads ahead of such state. Stock's threads then
      decide what that is, unless all rows are read.
    has_outside_state: Whether it has state that no checkpoint holds.
    draws: Whether it has a stateful random op.
    shuffles: Whether it has a `shuffle`.
    reshuffles: Whether that has another order in each epoch.
    caches: Whether it has a `cache`.
    can_be_saved: Whether its checkpoints are worth drawing.
    saves_anyway: Whether its options let a checkpoint leave out state.
    symbolic: How often its checkpoints should be symbolic.
    refuses_symbolic: Whether stock may refuse those, or crash on them.
    rows: About how many rows an epoch has, or 0 if it is slow to start.
    endless: Whether it may have no end.
    supply: If it goes on for ever without giving anything, after how many rows.
    fails_for_ever: Whether it may never get past an error.
    batch_size: How many rows its elements have.
    ends_in_batches: Whether tf.distribute can split its elements.
    threads: The size of a thread pool that its histories may give it.
    most_rows: How many rows can be read at once in good time.
    has_vectorize: Whether it calls `vectorize` itself.
    signals: Whether it has Python that sends a history's signals.
    changes: What it reads that a history changes: see `change_to`.
    mends: Whether a history mends its "function" or its "file", if either.
    staleness: If it is made to measure that, how many elements it buffers. No
      stage may then be added.
    has_header: Whether it reads CSV with one. Stock's restore then loses rows.
    grown: The growers that have added to it.
  """

  def __init__(self) -> None:
    self.functions: list[str] = []
    self.lines: list[str] = []
    self.options: list[str] = []
    self.skipped = ""
    self.keys = ["n"]
    self.bare = ""
    self.sequential = False
    self.fuses = False
    self.starts_early = False
    self.has_state = False
    self.counts_rows = False
    self.races = False
    self.has_outside_state = False
    self.draws = False
    self.shuffles = False
    self.reshuffles = False
    self.caches = False
    self.can_be_saved = True
    self.saves_anyway = False
    self.symbolic = 0.5
    self.refuses_symbolic = False
    self.rows = 100
    self.endless = False
    self.supply: int | None = None
    self.fails_for_ever = False
    self.batch_size = 1
    self.ends_in_batches = False
    self.threads = 1
    self.most_rows = 200
    self.has_vectorize = False
    self.signals = False
    self.changes = ""
    self.mends = ""
    self.staleness: int | None = None
    self.has_header = False
    self.grown: set[choices.Grower] = set()

  @property
  def has_effects(self) -> bool:
    """Whether it has state that stock's checkpoints do not hold."""
    return self.has_outside_state or self.draws

  def grow(self, grower: choices.Grower) -> None:
    if self.staleness is not None:
      return
    if not hasattr(grower, "minds_supply"):
      self.stop_in_time()
    before = len(self.lines)
    grower(self)
    if len(self.lines) > before:
      self.grown.add(grower)

  def stop_in_time(self) -> None:
    """Adds a `take`, if there is a row that stock would wait for in vain."""
    if self.supply is not None:
      self.call("take", self.supply)
      self.supply, self.endless = None, False

  def define(self, kind: str, parameters: str, lines: Sequence[str]) -> str:
    """Adds a function, and returns its name, which equal ones share."""
    digest = hashlib.sha256(repr((parameters, lines)).encode()).hexdigest()
    name = f"{kind}_{digest[:10]}"
    if (source := definition(name, parameters, lines)) not in self.functions:
      self.functions.append(source)
    return name

  def add(self, expression: str, reads_ahead: bool = True) -> None:
    """Adds a stage. Stock may let any that has a function read ahead."""
    self.lines.append(f"ds = {expression}")
    if reads_ahead:
      self.note_reading_ahead()

  def call(self, method: str, *args: Any, reads_ahead: bool = False) -> None:
    """Adds a method of `Dataset`, whose arguments are written by `str`."""
    self.add(f"ds.{method}({', '.join(map(str, args))})", reads_ahead)

  def map(self, function: str) -> None:
    self.call("map", function, reads_ahead=True)

  def vectorize(self) -> None:
    self.add("vectorize(ds)", False)
    self.has_vectorize = True

  def parallelism(self) -> int | None:
    calls = self.pick(None, None, None, None, 1, 2, 5, AUTOTUNE)
    return None if self.sequential else calls

  def note_reading_ahead(self) -> None:
    self.races |= self.counts_rows and not self.sequential

  def note_opening_late(self) -> None:
    """Notes a stage that opens its input, which draws seeds, as it is read."""
    self.counts_rows |= self.has_state

  def note_symbolic_is_refused(self) -> None:
    self.symbolic = min(self.symbolic, 0.04)
    self.refuses_symbolic = True

  def holds(self, keys: str) -> bool:
    """Returns whether the elements have any of `keys`."""
    return not set(keys).isdisjoint(self.keys)


def minds_supply(grower: choices.Grower) -> choices.Grower:
  """Marks a grower that keeps `Chain.supply` true."""
  vars(grower)["minds_supply"] = True
  return grower
