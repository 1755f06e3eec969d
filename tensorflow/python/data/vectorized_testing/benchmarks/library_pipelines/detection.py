# SPDX-License-Identifier: Apache-2.0
"""A one-stage detector's pipeline, which matches anchors with true boxes.

A box is its top, left, bottom and right, in pixels.
"""

import itertools
from typing import Any

import numpy as np
import tensorflow as tf

from . import common
from .common import AUTO
from .common import Data
from .common import Dataset
from .common import Pipeline

_FEATURES = {
    "image": common.scalar(tf.string),
    "boxes": tf.io.VarLenFeature(tf.float32),
    "classes": tf.io.VarLenFeature(tf.int64),
}
_MATCHING_IOU = 0.5


def _anchors(side: int) -> np.ndarray:
  """Returns nine boxes for each cell of five levels: 76,725 for 640 pixels."""
  shapes = itertools.product(2 ** (np.arange(3) / 3), np.sqrt([0.5, 1, 2]))
  radii = np.array([(2 * scale / r, 2 * scale * r) for scale, r in shapes])
  around_origin = np.hstack([-radii, radii])
  boxes = []
  for stride in (8, 16, 32, 64, 128):
    cells = np.indices([side // stride] * 2).reshape(2, -1).T
    centers = np.tile(cells + 0.5, 2)[:, None]
    boxes.append(stride * (centers + around_origin).reshape(-1, 4))
  return np.vstack(boxes).astype(np.float32)


def _iou(anchors: tf.Tensor, boxes: tf.Tensor) -> tf.Tensor:
  """Returns the intersection over union, with a row for each anchor."""
  top, left, bottom, right = tf.split(anchors, 4, axis=1)
  tops, lefts, bottoms, rights = map(tf.transpose, tf.split(boxes, 4, axis=1))
  heights = tf.minimum(bottom, bottoms) - tf.maximum(top, tops)
  widths = tf.minimum(right, rights) - tf.maximum(left, lefts)
  intersections = tf.maximum(0.0, heights) * tf.maximum(0.0, widths)
  areas = (bottom - top) * (right - left) + (bottoms - tops) * (rights - lefts)
  return intersections / (areas - intersections + 1e-8)


def _matches(iou: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
  """Returns each anchor's box, and whether it has one."""
  # A box claims its best anchor, however little they overlap.
  claims = tf.one_hot(tf.argmax(iou, axis=0), iou.shape[0])
  claimed = tf.cast(tf.reduce_max(claims, axis=0), tf.bool)
  claimant = tf.argmax(claims, axis=0, output_type=tf.int32)
  nearest = tf.argmax(iou, axis=1, output_type=tf.int32)
  overlaps = tf.reduce_max(iou, axis=1) >= _MATCHING_IOU
  return tf.where(claimed, claimant, nearest), claimed | overlaps


def _centers_and_sizes(boxes: tf.Tensor) -> list[tf.Tensor]:
  top, left, bottom, right = tf.unstack(tf.transpose(boxes))
  return [(top + bottom) / 2, (left + right) / 2, bottom - top, right - left]


def _encoded(boxes: tf.Tensor, anchors: tf.Tensor) -> tf.Tensor:
  y, x, height, width = _centers_and_sizes(boxes)
  anchor_y, anchor_x, anchor_height, anchor_width = _centers_and_sizes(anchors)
  return tf.transpose([
      (y - anchor_y) / anchor_height,
      (x - anchor_x) / anchor_width,
      tf.math.log(height / anchor_height),
      tf.math.log(width / anchor_width),
  ])


def anchor_targets(data: Data) -> Dataset:
  side = data.count(640, 128)
  anchors = tf.constant(_anchors(side))

  def write(folder: common.Path, rng: common.Random) -> None:
    jpegs = [common.jpeg(rng, side * 3 // 4, side) for _ in range(4)]
    records = []
    for jpeg in jpegs * data.count(5, 2):
      corners = rng.uniform(0, 0.6, (rng.integers(2, 13), 2))
      boxes = np.c_[corners, corners + rng.uniform(0.1, 0.4, corners.shape)]
      classes = rng.integers(1, 80, len(boxes))
      records.append(common.example(image=jpeg, boxes=boxes, classes=classes))
    common.write_shards(folder, records)

  def with_targets(record: tf.Tensor) -> Any:
    row = tf.io.parse_single_example(record, _FEATURES)
    image = common.standardized(common.decoded_image(row["image"]))
    image = tf.image.random_flip_left_right(image)
    jitter = tf.random.uniform([], 0.8, 1.2)
    size = tf.round(jitter * tf.cast(tf.shape(image)[:2], tf.float32))
    image = tf.image.resize(image, tf.cast(size, tf.int32))
    image = tf.image.pad_to_bounding_box(image[:side, :side], 0, 0, side, side)

    boxes = tf.reshape(tf.sparse.to_dense(row["boxes"]), [-1, 4])
    boxes *= tf.concat([size, size], 0)
    indices, matched = _matches(_iou(anchors, boxes))
    mask = tf.tile(tf.expand_dims(matched, 1), [1, 4])
    targets = tf.where(mask, tf.gather(boxes, indices), anchors)
    classes = tf.gather(tf.sparse.to_dense(row["classes"]), indices)
    return tf.cast(image, tf.bfloat16), {
        "anchors": anchors,
        "box_targets": _encoded(targets, anchors),
        "class_targets": tf.where(matched, classes, -1),
    }

  records = common.interleaved(common.files(data.folder("boxes", write)))
  rows = records.shuffle(16).map(with_targets, AUTO)
  return rows.batch(4, drop_remainder=True).prefetch(AUTO)


PIPELINES = [
    Pipeline(
        anchor_targets,
        "JPEGs scaled to 640×640, and 76,725 anchors matched with their boxes",
        deterministic=False,
    )
]
