# SPDX-License-Identifier: Apache-2.0
"""The stages of random pipelines that merge several datasets into one."""

from typing import Any, TypeAlias

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import random_chain
from tensorflow.python.data.vectorized_testing.helpers import random_functions
from tensorflow.python.data.vectorized_testing.helpers import random_stages
from tensorflow.python.data.vectorized_testing.helpers import shared_traces

Chain: TypeAlias = random_chain.Chain
Dataset: TypeAlias = tf.data.Dataset
Element: TypeAlias = random_functions.Element

_plus = random_stages.plus


def _is_not_a_third(n: tf.Tensor) -> tf.Tensor:
  return n % 3 != 1


def _failing_seldom(n: tf.Tensor) -> tf.Tensor:
  return n + 99 // ((n + 1) % 47)


def add_zip(chain: Chain) -> None:
  if not chain.may_end_early:
    return
  method, function = chain.pick(
      ("filter", _is_not_a_third), ("map", _failing_seldom)
  )
  size, bound = chain.pick(30, 500), shared_traces.bound(function)
  chain.add(
      f"zip(range({size}).{method}({function.__name__.lstrip('_')}), this)",
      lambda d: Dataset.zip(getattr(Dataset.range(size), method)(bound), d),
      reads_ahead=False,
  )
  chain.map(_plus)


def add_enumerate(chain: Chain) -> None:
  chain.call("enumerate", chain.pick(0, 5))
  chain.map(_plus)


def add_copy(chain: Chain) -> None:
  """Merges the pipeline with a part of a copy of itself."""
  if chain.has_effects or not chain.may_end_early:
    return
  build, count = chain.builder(), chain.pick(1, 10, 70)
  stop, again = chain.chance(0.5), chain.chance(0.3)
  turns = [0, 1, 1, 0, 0] * chain.pick(4, 90)
  merges = {
      "concatenate(copy)": lambda both: both[0].concatenate(both[1]),
      f"sample_from_datasets([this, copy], [0.7, 0.3], 4, {stop}, {again})": (
          lambda both: Dataset.sample_from_datasets(
              both, [0.7, 0.3], 4, stop, again
          )
      ),
      f"choose_from_datasets([this, copy], {len(turns)} turns, {stop})": (
          lambda both: Dataset.choose_from_datasets(
              both, Dataset.from_tensor_slices(tf.cast(turns, tf.int64)), stop
          )
      ),
  }
  words = chain.pick(*merges)
  chain.has_state |= again and words.startswith("sample")
  chain.add(
      words.replace("copy", f"copy.take({count})"),
      lambda dataset: merges[words]([dataset, build().take(count)]),
  )


def _ranged(element: Element) -> Dataset:
  return Dataset.range(element["n"] % 5).map(lambda i: _plus(i, element))


def _repeated(element: Element) -> Dataset:
  return Dataset.from_tensors(element).repeat(element["n"] % 3)


def _failing_to_open(element: Element) -> Dataset:
  return Dataset.from_tensors(element).repeat(3 // (element["n"] % 7) + 1)


def _inner(source: Any, stages: Any, element: Element) -> Dataset:
  dataset = source(element)
  for method, function in stages:
    dataset = getattr(dataset, method)(function)
  return dataset


def _flatten(chain: Chain, words: str, function: Any, parallel: bool) -> None:
  if chain.chance(0.4):
    chain.add(f"flat_map({words})", lambda d: d.flat_map(function))
    return
  calls = chain.pick(None, 2, tf.data.AUTOTUNE) if parallel else None
  args = chain.pick(2, 3, 5), chain.pick(1, 1, 2, 7), calls
  chain.add(
      f"interleave({words}, *{args})", lambda d: d.interleave(function, *args)
  )
  # Stock's parallel kernel may hang when it resumes symbolically.
  chain.symbolic &= not calls


def add_inner_datasets(chain: Chain) -> None:
  """Adds a `flat_map` or `interleave`, with maps and filters inside."""
  draws = not chain.has_effects and chain.chance(0.15)
  rng = chain.pooled_random("inner", draws)
  source = rng.choice([_ranged, _repeated, _failing_to_open])
  words, stages = source.__name__.lstrip("_"), []
  methods = rng.choice([["map"], ["map", "filter"], ["filter", "map"]])
  for method in methods:
    if method == "map":
      shown, function = random_stages.draw_function(chain, rng, draws)
    else:
      shown, function = random_stages.draw_predicate(chain, rng)
    words += f".{method}({shown})"
    stages.append((method, function))
  inner = shared_traces.bound(_inner, source, tuple(stages))
  _flatten(chain, words, inner, parallel=not draws)
  if draws:
    chain.note_effect()


def _number(element: Element) -> tf.Tensor:
  return element["n"]


def _number_twice(element: Element) -> Any:
  return element["n"], -element["n"]


def _batched(size: int, *windows: Any) -> Dataset:
  return Dataset.zip(windows if windows[1:] else windows[0]).batch(size)


def _from_window(window: Any, *others: tf.Tensor) -> Element:
  if isinstance(window, dict):
    first = {key: rows[0] for key, rows in window.items()}
    return {**first, "n": tf.reduce_sum(window["n"])}
  return {"n": window[-1], "u": tf.concat([window, *others], 0)}


def add_windows(chain: Chain) -> None:
  """Adds windows of dicts, tuples or tensors, each of which is batched."""
  if chain.holds("rp") or chain.chance(0.5):
    chain.map(chain.pick(_number, _number_twice))
    chain.keys = ["n", "u"]
  size = chain.pick(2, 5)
  shift, stride = chain.pick(1, 1, 3, None), chain.pick(1, 1, 2)
  chain.call("window", size, shift, stride, chain.chance(0.5))
  _flatten(chain, f"batch({size})", shared_traces.bound(_batched, size), True)
  chain.map(_from_window)
