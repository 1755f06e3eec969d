# SPDX-License-Identifier: Apache-2.0
"""A pipeline that merges each batch of small graphs into one padded graph."""

from typing import Any

import tensorflow as tf

from . import common
from .common import AUTO
from .common import Data
from .common import Dataset
from .common import Features
from .common import Pipeline

_BATCH = 32
# A padded graph has so many items in each set, and one more component.
_CAPACITY = {"nodes": 1200, "edges": 2600}
_COMPONENTS = _BATCH + 1
# Each item has a vector of so many floats, or else one integer.
_ITEM_FEATURES = {
    "nodes.state": 9,
    "nodes.element": None,
    "edges.state": 3,
    "edges.source": None,
    "edges.target": None,
}
_ENDPOINTS = "edges.source", "edges.target"
# One value for each graph: its label, and the size of each set.
_GRAPH_FEATURES = "label", *_CAPACITY


def _set_of(name: str) -> str:
  return name.partition(".")[0]


def _molecule(rng: common.Random) -> bytes:
  nodes = int(rng.integers(10, 45))
  edges = round(2.2 * nodes)
  return common.example(**{
      "label": rng.integers(2),
      "nodes": nodes,
      "edges": edges,
      "nodes.state": rng.random((nodes, 9)),
      "nodes.element": rng.integers(50, size=nodes),
      "edges.state": rng.random((edges, 3)),
      **{name: rng.integers(nodes, size=edges) for name in _ENDPOINTS},
  })


def _ragged(width: int | None) -> Any:
  if width is None:
    return tf.io.RaggedFeature(tf.int64, validate=True)
  rows = tf.io.RaggedFeature.UniformRowLength(width)
  return tf.io.RaggedFeature(tf.float32, partitions=[rows], validate=True)


def _parsed(records: tf.Tensor) -> Features:
  spec = {name: _ragged(width) for name, width in _ITEM_FEATURES.items()}
  spec |= dict.fromkeys(_GRAPH_FEATURES, tf.io.FixedLenFeature([1], tf.int64))
  graphs = common.narrowed(tf.io.parse_example(records, spec))
  for name in _ITEM_FEATURES:
    sizes = tf.squeeze(graphs[_set_of(name)], 1)
    tf.debugging.assert_equal(graphs[name].row_lengths(), sizes)
  return graphs


def _merged(graphs: Features) -> Features:
  graph = {name: tf.reshape(graphs[name], [-1]) for name in _GRAPH_FEATURES}
  for name, width in _ITEM_FEATURES.items():
    shape = [-1, width] if width else [-1]
    graph[name] = tf.reshape(graphs[name].flat_values, shape)
  first_nodes = tf.cumsum(graph["nodes"], exclusive=True)
  offsets = tf.repeat(first_nodes, graph["edges"])
  return graph | {name: graph[name] + offsets for name in _ENDPOINTS}


def _has_room(graph: Features) -> tf.Tensor:
  totals = tf.stack([tf.reduce_sum(graph[name]) for name in _CAPACITY])
  return tf.reduce_all(totals < list(_CAPACITY.values()))


def _extended(values: tf.Tensor, length: int, filler: Any = 0) -> tf.Tensor:
  missing, inner = length - tf.shape(values)[0], values.shape[1:]
  tf.debugging.assert_non_negative(missing)
  extra = tf.fill([missing, *inner], tf.cast(filler, values.dtype))
  return tf.ensure_shape(tf.concat([values, extra], 0), [length, *inner])


def _padded(graph: Features) -> Any:
  """Returns the graph at its capacity, and a mask of its real components."""
  totals = {name: tf.reduce_sum(graph[name]) for name in _CAPACITY}
  padded = {"label": _extended(graph["label"], _COMPONENTS)}
  for name, capacity in _CAPACITY.items():
    padded[name] = _extended(graph[name], _COMPONENTS, capacity - totals[name])
  for name in _ITEM_FEATURES:
    # An added edge is a loop on the first added node.
    filler = totals["nodes"] if name in _ENDPOINTS else 0
    padded[name] = _extended(graph[name], _CAPACITY[_set_of(name)], filler)
  for name in _ENDPOINTS:
    tf.debugging.assert_greater_equal(padded[name], 0)
    tf.debugging.assert_less(padded[name], _CAPACITY["nodes"])
  return padded, tf.sequence_mask(tf.size(graph["label"]), _COMPONENTS)


def graph_batches(data: Data) -> Dataset:
  paths = common.shards(data, "molecules", data.count(1000, 40), _molecule)
  records = tf.data.TFRecordDataset(paths).shuffle(1000)
  batches = records.repeat(data.count(16, 2)).batch(_BATCH).map(_parsed, AUTO)
  graphs = batches.map(_merged, AUTO).filter(_has_room)
  return graphs.map(_padded, AUTO).prefetch(AUTO)


PIPELINES = [
    Pipeline(
        graph_batches, "32 ragged molecules, merged into one graph and padded"
    )
]
