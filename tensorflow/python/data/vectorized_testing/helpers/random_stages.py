# SPDX-License-Identifier: Apache-2.0
"""The stages of random pipelines that call a function for each element."""

from collections.abc import Callable, Sequence
import itertools
import random
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import random_chain
from tensorflow.python.data.vectorized_testing.helpers import random_functions
from tensorflow.python.data.vectorized_testing.helpers import shared_traces

Call: TypeAlias = random_chain.Call
Chain: TypeAlias = random_chain.Chain
Dataset: TypeAlias = tf.data.Dataset
Element: TypeAlias = random_functions.Element

_MOST_KEYS = 3  # Beside `n`. Few sets of keys mean few traces.


def _as_element(value: Any) -> Element:
  """Converts what a source gives."""
  if isinstance(value, dict):
    return dict(value)
  if value.dtype == tf.string:
    return {"s": value, "n": tf.strings.to_hash_bucket_fast(value, 997)}
  return {"n": value % 1009}


def _run_steps(
    calls: Sequence[Call], keys: Sequence[str], value: Any
) -> Element:
  element = _as_element(value)
  for step, k in calls:
    element[str(step.writes)] = step(k, element)
  return {key: element[key] for key in keys}


def _run_predicate(call: Call, element: Element) -> tf.Tensor:
  step, k = call
  return step(k, element)


def plus(number: Any, element: Element) -> Element:
  return {**element, "n": element["n"] + number}


def draw_function(
    chain: Chain, rng: random.Random, draws: bool = False
) -> tuple[str, Callable[..., Any]]:
  """Returns a function for `map` in words and in code, and updates the keys."""
  kinds = [random_functions.MAP_STEPS] * rng.randint(1 - draws, 4 - draws)
  if draws:
    kinds.insert(rng.randint(0, len(kinds)), random_functions.DRAWING_STEPS)
  calls = []
  for steps in kinds:
    calls.append(chain.draw(steps, rng))
    chain.keys = sorted({*chain.keys, str(calls[-1][0].writes)})
  others = [key for key in chain.keys if key != "n" and rng.random() < 0.75]
  rng.shuffle(others)
  chain.keys = sorted(["n", *others[:_MOST_KEYS]])
  function = shared_traces.bound(_run_steps, tuple(calls), tuple(chain.keys))
  return f"{random_chain.shown(*calls)} -> {''.join(chain.keys)}", function


def draw_predicate(
    chain: Chain, rng: random.Random, draws: bool = False
) -> tuple[str, Callable[..., Any]]:
  steps = random_functions.PREDICATES
  if draws:
    steps = random_functions.DRAWING_PREDICATES
  call = chain.draw(steps, rng)
  return random_chain.shown(call), shared_traces.bound(_run_predicate, call)


def add_map(chain: Chain) -> None:
  words, function = draw_function(chain, chain.pooled_random())
  parallel = chain.pick(None, None, None, 2, tf.data.AUTOTUNE)
  chain.add(f"map({words}, {parallel})", lambda d: d.map(function, parallel))


def add_filter(chain: Chain) -> None:
  words, predicate = draw_predicate(chain, chain.pooled_random())
  chain.add(f"filter({words})", lambda d: d.filter(predicate))


def add_take_while(chain: Chain) -> None:
  if chain.may_end_early:
    words, predicate = draw_predicate(chain, chain.pooled_random())
    chain.add(f"take_while({words})", lambda d: d.take_while(predicate), False)


def add_random_stage(chain: Chain) -> None:
  """Adds a sequential `map` or `filter` that holds a seeded random op."""
  if chain.has_effects:  # Two stages of one function might share its counter.
    return
  method, draw = chain.pick(
      *[("map", draw_function)] * 4, ("filter", draw_predicate)
  )
  words, function = draw(chain, chain.pooled_random("random"), True)
  chain.add(f"{method}({words})", lambda d: getattr(d, method)(function))
  chain.note_effect()


def _variable() -> Callable[[tf.Tensor], tf.Tensor]:
  calls = tf.Variable(0, dtype=tf.int64)
  return lambda n: calls.assign_add(1)


def _variable_after_division() -> Callable[[tf.Tensor], tf.Tensor]:
  total = tf.Variable(0, dtype=tf.int64)
  return lambda n: total.assign_add(99 // (n % 13))


def _variable_under_cond() -> Callable[[tf.Tensor], tf.Tensor]:
  count = _variable()
  return lambda n: tf.cond(n % 2 == 0, lambda: count(n), lambda: n)


def _generator() -> Callable[[tf.Tensor], tf.Tensor]:
  generator = tf.random.Generator.from_seed(1)
  return lambda n: generator.uniform([], 0, 50, tf.int64)


def _python_counter() -> Callable[[tf.Tensor], tf.Tensor]:
  calls = map(np.int64, itertools.count())
  return lambda n: tf.reshape(
      tf.numpy_function(lambda _: next(calls), [n], tf.int64), []
  )


def add_effect(chain: Chain) -> None:
  """Adds a `map` or `filter` whose results show how often it was called."""
  effect = chain.pick(
      _variable,
      _variable,
      _variable_after_division,
      _variable_under_cond,
      _generator,
      _python_counter,
  )
  method = chain.pick("map", "map", "filter")

  def stage(dataset: Dataset) -> Dataset:
    count = effect()

    @tf.autograph.experimental.do_not_convert
    def function(element: Element) -> Any:
      number = count(element["n"])
      return plus(number, element) if method == "map" else number % 4 != 0

    return getattr(dataset, method)(function)

  chain.add(f"{method}({effect.__name__.lstrip('_')})", stage)
  chain.note_effect()


def _running_total(total: tf.Tensor, element: Element) -> Any:
  total += 99 // (element["n"] % 29)
  return total, plus(total, element)


def add_scan(chain: Chain) -> None:
  function = shared_traces.bound(_running_total)
  chain.add("scan(running_total)", lambda d: d.scan(np.int64(0), function))
