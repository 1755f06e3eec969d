# SPDX-License-Identifier: Apache-2.0
"""What a random history does with a pipeline."""

from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import choices

Chain: TypeAlias = chain_lib.Chain

_COUNTS = (0, 1, 1, 2, 3, 3, 5, 11, 11, 30)
_LONGEST_EPOCH = 45
_SIGNALS = ("SIGINT", "SIGINT", "SIGUSR1", "SIGUSR2")
# For how long the user's Python goes on after a signal, with the weights.
_SECONDS_AFTER_A_SIGNAL = {0.0: 6.0, 0.005: 6.0, 0.7: 1.0}
_ELEMENTS_FOR_STALENESS = 100


class History(choices.Chooser):
  """The Python of a history.

  Attributes:
    chain: Its pipeline.
    lives: The statements that one process after the other runs.
    readers: The names of the iterators that are open.
    epochs: How many it has made, other than from a checkpoint.
    eager: Whether it makes them all with a plain `iter`.
    saves: How many checkpoints it has.
    restored: Whether it has restored one.
    switched: Whether `TF_DATA_VECTORIZE` takes the place of `vectorize`.
    wraps: Whether it calls `vectorize` on the whole pipeline.
    symbolic: Whether its checkpoints are symbolic.
    dataset: The expression that built `ds`.
    value: What it has last changed the pipeline's input to.
    mended: Whether it has mended the pipeline.
  """

  def __init__(self, chain: Chain):
    self.chain = chain
    self.lives: list[list[str]] = []
    self.readers = ["a"]
    self.epochs = 0
    self.eager = True
    self.saves = 0
    self.restored = False
    self.switched = False
    self.wraps = True
    self.symbolic = False
    self.dataset = ""
    self.value = 0
    self.mended = False
    self._supply = chain.supply

  @property
  def intervenes(self) -> bool:
    chain = self.chain
    return bool(chain.signals or chain.changes or chain.mends)

  @property
  def races(self) -> bool:
    """Whether an iterator that has not ended races with the next one."""
    return self.chain.races and self.chain.has_state

  @property
  def may_start_an_epoch(self) -> bool:
    """Whether stock has one answer for a new iterator, after all so far."""
    # The seeds that its checkpoint holds depend on how far it had read ahead.
    # Those of a `shuffle` that had ended are lost, and bookmarks cannot stand
    # in for a checkpoint that leaves out effects.
    chain = self.chain
    loses_seeds = self.races or chain.has_effects and chain.reshuffles
    return not (self.restored and loses_seeds)

  @property
  def has_fixed_epochs(self) -> bool:
    chain = self.chain
    counted = chain.has_state and chain.counts_rows and not chain.races
    return self.eager and not (counted and self.epochs > 1)

  @property
  def can_save(self) -> bool:
    chain = self.chain
    return (
        chain.can_be_saved
        and (
            chain.sequential and chain.saves_anyway
            or not chain.has_outside_state
        )
        # Stock's own checkpoints would be the oracle, and have no counters.
        and not (chain.draws and (chain.has_outside_state or self.intervenes))
        and not (chain.starts_early and chain.races)
        # Stock's restore would lose rows, and bookmarks would keep the effects.
        and not (chain.has_header and chain.has_effects)
        and (not self.intervenes or self._stock_restores_exactly)
    )

  @property
  def _stock_restores_exactly(self) -> bool:
    """Whether its own checkpoints will do as the only oracle."""
    chain = self.chain
    # A restored endless `repeat` forgets that its epoch has given no row yet.
    forgets = chain.has_header or "ds = ds.repeat(None)" in chain.lines
    has_epochs = chain.has_state or chain.shuffles
    return chain.saves_anyway and not (forgets or has_epochs)

  def grow(self, grower: choices.Grower) -> None:
    if self.chain.staleness is None or grower is begin:
      grower(self)

  def add(self, *lines: str) -> None:
    self.lives[-1] += lines

  def start_process(self) -> None:
    self.lives.append([])
    if self.switched:
      self.add('os.environ["TF_DATA_VECTORIZE"] = "1"')
    if self.chain.changes:
      self.change()
    if self.chain.mends == "file":
      self.add(f'change_to({self.mended:d}, "late")')

  def change(self) -> None:
    self.add(f"change_to({self.value}, {self.chain.changes!r})")

  def interrupt(self, reader: str) -> None:
    name, seconds = self.pick(*_SIGNALS), self.weighted(_SECONDS_AFTER_A_SIGNAL)
    if self.afford(1):
      self.add(f"seen += interrupted({reader}, signal.{name}, {seconds})")

  def build(self, other_threads: bool) -> None:
    settings = ", symbolic=True" * self.symbolic
    settings += f", threads={self.chain.threads}" * other_threads
    mended = self.mended and self.chain.mends == "function"
    dataset = "pipeline(mended=True)" if mended else "pipeline()"
    dataset = f"configured({dataset}{settings})" if settings else dataset
    self.dataset = f"vectorize({dataset})" if self.wraps else dataset
    self.add(f"ds = {self.dataset}")

  def afford(self, count: int) -> int:
    """Returns how many of these elements can be read in good time."""
    count = min(count, self.chain.most_rows // self.chain.batch_size or 1)
    if self._supply is not None:
      count = min(count, self._supply)
      self._supply -= count
    return count

  def read(self, reader: str) -> None:
    count, traced = self.afford(self.pick(*_COUNTS)), self.chance(0.003)
    if count:
      self.add(f"seen += {reader}.read({count}{', traced=True' * traced})")

  def open(self, reader: str) -> None:
    start = ""
    if self.chance(0.006):
      start = ", start=lambda ds: in_function(iter, ds)"
      if self.chance(0.3) and not self.chain.has_effects:
        start = f", start=lambda _: in_function(lambda: iter({self.dataset}))"
    self.add(f"{reader} = Reader(ds{start})")
    # If stock reads ahead, only its first element is sure to wait for Python.
    if self.chain.signals and not self.epochs:
      self.interrupt(reader)
    self.epochs += 1
    self.eager &= not start
    self.read(reader)


def begin(history: History) -> None:
  chain = history.chain
  history.switched = history.chance(0.15)
  in_part = history.chance(0.6) and chain.has_vectorize
  history.wraps = not (history.switched or in_part)
  history.symbolic = history.chance(chain.symbolic)
  # Only stock's own checkpoints can say what a restore does to such state.
  if chain.has_effects or (chain.has_state and chain.shuffles):
    history.symbolic &= not chain.refuses_symbolic
  history.symbolic &= not history.intervenes
  history.start_process()
  history.build(history.chance(0.04))
  if chain.staleness is None:
    return history.open("a")
  arguments = f"{chain.changes!r}, {_ELEMENTS_FOR_STALENESS}, {chain.staleness}"
  history.add(f"seen += staleness(Reader(ds), {arguments})")


def _read(history: History) -> None:
  history.read(history.pick(*history.readers))


def _describe(history: History) -> None:
  history.add(
      "seen.append(str(tf.nest.flatten(ds.element_spec)))",
      "seen.append(str(int(ds.cardinality())))",
  )


def _finish_epoch(history: History) -> None:
  reader = history.pick(*history.readers)
  if not history.may_start_an_epoch:
    return history.read(reader)
  if count := history.afford(_LONGEST_EPOCH):
    history.add(f"seen += {reader}.read({count})")
  if history.races:
    history.add("stop_unless_ended(seen)")
  history.open(reader)


def _abandon(history: History) -> None:
  if history.races or not history.may_start_an_epoch:
    return _finish_epoch(history)
  reader = history.pick(*history.readers)
  if history.chance(0.5):
    history.add(f"del {reader}")
  history.open(reader)


def _open_another(history: History) -> None:
  if not history.races and history.may_start_an_epoch:
    history.readers = ["a", "b"]
    history.open("b")


def _save(history: History) -> None:
  if history.can_save:
    reader = history.pick(*history.readers)
    history.add(f"saved[{history.saves}] = {reader}.save()")
    history.saves += 1


def _restore(history: History, number: int) -> None:
  chain, saved = history.chain, f"saved[{number}]"
  # Iterators of one dataset share its state, so these need a new one.
  shares = not (chain.races or chain.caches or chain.has_effects)
  ways = {"iterator": 20 * shares, "dataset": 15 * shares, "new": 5}
  where = history.weighted({**ways, "process": 0.4})
  reader, threads = history.pick(*history.readers), history.chance(0.3)
  if where == "process":
    history.start_process()
  elif where == "new":
    history.add(f"del {', '.join(history.readers)}")
  if where in ("new", "process"):
    history.build(threads)
    history.readers, reader = ["a"], "a"
  if where == "iterator":
    history.add(f"{reader}.restore({saved})")
  else:
    history.add(f"{reader} = Reader(ds, {saved})")
  history.restored = True
  history.read(reader)


def _resume(history: History) -> None:
  if not history.can_save:
    return _read(history)
  _save(history)
  _restore(history, history.saves - 1)


def read_and_resume(history: History) -> None:
  if count := history.afford(history.pick(1, 2, 3)):
    history.add(f"seen += a.read({count})")
  _resume(history)


def _roll_back(history: History) -> None:
  if history.saves:
    _restore(history, history.pick(*range(history.saves)))


def _mend_and_resume(history: History) -> None:
  _save(history)
  history.add(f"del {', '.join(history.readers)}")
  history.mended, history.readers = True, ["a"]
  if history.chain.mends == "file":
    history.add('change_to(1, "late")')
  history.build(False)
  history.add(f"a = Reader(ds, saved[{history.saves - 1}])")
  history.restored = True
  if count := history.afford(_LONGEST_EPOCH):
    history.add(f"seen += a.read({count})")


def intervene(history: History) -> None:
  """Changes, mends or interrupts a pipeline that is made for it."""
  chain = history.chain
  if chain.mends and history.can_save and not history.mended:
    _mend_and_resume(history)
  elif chain.changes:
    history.value += 1
    # The rest of a batch that has failed was asked for, and may have been read.
    change = f"change_to({history.value}, {chain.changes!r})"
    history.add(f"any(map(is_error, seen[-1:])) or {change}")
    _read(history)
  elif chain.signals and chain.sequential:
    history.interrupt(history.pick(*history.readers))
    _read(history)


def _reduce(history: History) -> None:
  if history.races or not history.may_start_an_epoch:
    return
  if count := history.afford(history.pick(3, 30)):
    history.eager = False
    history.add(f"seen.append(reduced_in_function(ds, {count}))")


def _may_be_read_ahead(chain: Chain) -> bool:
  """Returns whether a consumer may read ahead, and past errors."""
  return not (
      chain.counts_rows
      or chain.has_effects
      or chain.changes
      or chain.mends
      or chain.endless
      or chain.fails_for_ever
  )


def _distribute(history: History) -> None:
  if history.chain.ends_in_batches and _may_be_read_ahead(history.chain):
    history.eager = False
    history.add("seen += Reader(ds, start=distributed).read(11)")


def _serve(history: History) -> None:
  chain = history.chain
  if _may_be_read_ahead(chain):
    sharding = "DYNAMIC" if history.chance(0.5) and chain.sequential else "OFF"
    start = f"lambda ds: served(ds, {sharding!r})"
    history.eager = False
    history.add(f"seen += Reader(ds, start={start}).read(11)")


ACTIONS = {
    _read: 2.0,
    _describe: 0.3,
    _finish_epoch: 1.5,
    _abandon: 1.5,
    _open_another: 1.0,
    _save: 0.5,
    _resume: 4.0,
    _roll_back: 0.8,
    _reduce: 0.02,
    _distribute: 0.03,
    _serve: 0.02,
}
