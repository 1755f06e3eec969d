# SPDX-License-Identifier: Apache-2.0
"""Seeded `tf.train.Example`s, odd and damaged too, and ways to parse them."""

from collections.abc import Sequence
import dataclasses
import math
import random
from typing import Any

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import wire

# The field of `Feature` that holds each type.
_LISTS = {"string": 1, "float32": 2, "int64": 3}
_KEYS = ["a", "b", "ab", "ba", "", "é", "image/encoded", "k" * 130, "k" * 131]
_OPS = ["ParseExampleV2", "ParseExample", "ParseSingleExample"]


@dataclasses.dataclass(frozen=True)
class Feature:
  """A feature to parse. A dense one's shape may start with None."""

  key: str
  dtype: str
  kind: str
  shape: tuple[int | None, ...]
  has_default: bool

  def default(self) -> np.ndarray:
    dtype = tf.as_dtype(self.dtype).as_numpy_dtype
    shape = () if None in self.shape else self.shape
    if not self.has_default and None not in self.shape:
      shape = (0,)
    values = np.arange(7, 7 + np.prod(shape, dtype=int))
    if self.dtype == "string":
      values = values.astype("S")
    return values.astype(dtype).reshape(shape)


@dataclasses.dataclass(frozen=True)
class Parsing:
  """Records, and the op and features that parse them."""

  op: str
  features: Sequence[Feature]
  serialized: bytes | list[bytes]
  named: bool = False
  splits_dtype: str = "int64"

  def run(self) -> Any:
    dense, sparse, ragged = (
        [feature for feature in self.features if feature.kind == kind]
        for kind in ("dense", "sparse", "ragged")
    )
    arguments: dict[str, Any] = {
        "serialized": tf.constant(self.serialized, tf.string),
        "dense_keys": [f.key for f in dense],
        "dense_defaults": [tf.constant(f.default(), f.dtype) for f in dense],
        "dense_shapes": [f.shape for f in dense],
        "sparse_keys": [f.key for f in sparse],
        "sparse_types": [f.dtype for f in sparse],
    }
    if self.op != "ParseSingleExample":
      names = np.full(arguments["serialized"].shape, b"name", object)
      arguments["names"] = tf.constant(names if self.named else [], tf.string)
    if self.op != "ParseExample":
      arguments["num_sparse"] = len(sparse)
    if self.op == "ParseExampleV2":
      arguments["ragged_keys"] = [f.key for f in ragged]
      arguments["ragged_value_types"] = [f.dtype for f in ragged]
      arguments["ragged_split_types"] = [self.splits_dtype] * len(ragged)
    return list(getattr(tf.raw_ops, self.op)(**arguments))


def _varints(rng: random.Random, count: int, odd: float) -> list[bytes]:
  """Returns values of one or two widths, as real lists have, or of any."""
  widths = rng.choice([[7], [8], [14], [7, 14, 21], [64], range(1, 65)])
  items = [
      wire.varint(rng.getrandbits(rng.choice(widths))) for _ in range(count)
  ]
  if items and rng.random() < 0.3:
    items[rng.randrange(count)] = wire.varint(-rng.randint(1, 300))
  if items and rng.random() < odd:
    # More bytes than the value needs, and bits beyond the 64th.
    items[rng.randrange(count)] = rng.choice([
        wire.varint(5, rng.randint(2, 11)),
        b"\xff" * 9 + b"\x7f",
    ])
  return items


def _values(rng: random.Random, dtype: str, count: int, odd: float) -> bytes:
  """Returns the content of a `Feature`."""
  if dtype == "string":
    sizes = [rng.choice([0, 3, 22, 23, 200]) for _ in range(count)]
    fields = [wire.message(1, rng.randbytes(size)) for size in sizes]
  else:
    if dtype == "int64":
      wire_type, items = wire.VARINT, _varints(rng, count, odd)
    else:
      wire_type, items = wire.FIXED32, [rng.randbytes(4) for _ in range(count)]
    fields = [wire.message(1, *items)] if items else []
    if rng.random() < 2 * odd:
      fields = wire.repeated(rng, 1, wire_type, items)
  return wire.message(_LISTS[dtype], *_with_unknown(rng, fields, odd / 4))


def _with_unknown(
    rng: random.Random, fields: list[bytes], chance: float
) -> list[bytes]:
  if rng.random() < chance:
    fields.insert(rng.randint(0, len(fields)), wire.unknown_field(rng))
  return fields


def _entry(rng: random.Random, feature: Feature, odd: float) -> bytes:
  """Returns a map entry for `feature`. An odd one may not suit it."""
  count = math.prod(size for size in feature.shape if size is not None)
  if feature.kind != "dense" or None in feature.shape:
    count *= rng.choice([0, 1, 2, 5, rng.randrange(70)])
  if rng.random() < odd / 4:
    count = rng.choice([0, count + 1, max(count - 1, 0)])
  dtype = rng.choice(list(_LISTS)) if rng.random() < odd / 4 else feature.dtype
  value = _values(rng, dtype, count, odd)
  if rng.random() < odd / 2:
    value = rng.choice([b"", value + _values(rng, dtype, 1, odd)])
  fields = [wire.message(1, feature.key.encode()), wire.message(2, value)]
  if rng.random() < odd / 4:
    fields = rng.choice([fields[::-1], fields[:1], fields[1:]])
  return wire.message(1, *_with_unknown(rng, fields, odd / 4))


def _record(rng: random.Random, layout: Sequence[Feature], odd: float) -> bytes:
  """Returns an `Example` that mostly has the features of `layout`, in order."""
  features = [
      feature
      for feature in layout
      if rng.random() > (0.15 if feature.has_default else odd / 4)
  ]
  if rng.random() < 0.15:
    rng.shuffle(features)
  if rng.random() < odd:
    features.append(rng.choice(layout))
  entries = [_entry(rng, feature, odd) for feature in features]
  entries = _with_unknown(rng, entries, odd / 4)
  # Two records, one after the other, are one record.
  cut = rng.randint(0, len(entries))
  parts = [entries[:cut], entries[cut:]] if rng.random() < odd else [entries]
  fields = [wire.message(1, *part) for part in parts]
  return b"".join(_with_unknown(rng, fields, odd))


def _feature(rng: random.Random, key: str, op: str) -> Feature:
  kinds = ["dense", "dense", "sparse"] + ["ragged"] * (op == "ParseExampleV2")
  shapes: list[tuple[int | None, ...]] = [(), (), (1,), (2, 3), (33,)]
  shapes += [(None,), (None,), (None, 2)]
  dtype = rng.choice([*_LISTS, "int64"])
  return Feature(
      key, dtype, rng.choice(kinds), rng.choice(shapes), rng.random() < 0.5
  )


def generate(rng: random.Random, rows: int | None = None) -> Parsing:
  """Returns a batch of `rows` records, or by default of a few or a scalar."""
  op = rng.choice(_OPS + _OPS[:1] * 3) if rows is None else _OPS[0]
  layout = [
      _feature(rng, key, op) for key in rng.sample(_KEYS, rng.randint(1, 5))
  ]
  # Records hold features that are not asked for, and lack some that are.
  wanted = rng.sample(layout, rng.randint(1, len(layout)))
  if rng.random() < 0.1:
    wanted.append(_feature(rng, "absent", op))
  scalar = rows is None and (
      op == "ParseSingleExample" or (op == _OPS[0] and rng.random() < 0.25)
  )
  if rows is None:
    rows = 1 if scalar else rng.choice([0, 1, 2, 3, 9])
  records = [_record(rng, layout, 0) for _ in range(rows)]
  if records and rng.random() < 0.6:
    at = rng.randrange(rows)
    records[at] = rng.choice([
        _record(rng, layout, 0.3),
        _record(rng, layout, 0.3),
        wire.damage(rng, records[at]),
    ])
  return Parsing(
      op,
      wanted,
      records[0] if scalar else records,
      named=rng.random() < 0.2,
      splits_dtype=rng.choice(["int32", "int64"]),
  )


def generate_long_list(rng: random.Random) -> Parsing:
  """Returns lists of varints that span many vector registers."""
  kind = rng.choice(["dense", "ragged"])
  feature = Feature("a", "int64", kind, (None,), True)
  records = []
  for _ in range(rng.randint(1, 2)):
    runs = [_varints(rng, rng.randrange(200), 0.05) for _ in range(4)]
    packed = b"".join(item for run in runs for item in run)
    if rng.random() < 0.15:
      packed = wire.damage(rng, packed)
    value = wire.message(2, wire.message(3, wire.message(1, packed)))
    entry = wire.message(1, wire.message(1, b"a"), value)
    records.append(wire.message(1, entry))
  return Parsing(_OPS[0], [feature], records)


def parse_all(parsings: Sequence[Parsing]) -> list[Any]:
  return [outcomes.of_call(parsing.run) for parsing in parsings]
