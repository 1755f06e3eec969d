# SPDX-License-Identifier: Apache-2.0
"""Pipelines over sound and video."""

from typing import Any

import numpy as np
import tensorflow as tf

from .. import media_inputs
from . import common
from .common import AUTO
from .common import Data
from .common import Dataset
from .common import Features
from .common import Pipeline

_STORED_FRAMES, _FRAME_STRIDE = 250, 2
_HEIGHT, _WIDTH, _SIDE = 256, 340, 224


def keyword_mfcc(data: Data) -> Dataset:
  rate = media_inputs.SAMPLE_RATE

  def record(rng: common.Random) -> bytes:
    samples = (32768 * media_inputs.sound(rng)).astype(np.int64)
    return common.example(audio=samples, label=rng.integers(12))

  def coefficients(row: Features) -> Any:
    audio = tf.cast(row["audio"], tf.float32) / 32768.0
    spectra = tf.signal.stft(audio, media_inputs.FRAME, media_inputs.HOP)
    to_mel = tf.signal.linear_to_mel_weight_matrix(40, spectra.shape[-1], rate)
    log_mel = tf.math.log(tf.tensordot(tf.abs(spectra), to_mel, 1) + 1e-6)
    mfccs = tf.signal.mfccs_from_log_mel_spectrograms(log_mel)
    return mfccs[:, :13], row["label"]

  parse = common.parser(
      {"audio": common.sequence(tf.int64), "label": common.scalar(tf.int64)}
  )
  paths = common.shards(data, "keywords", data.count(500, 4), record)
  rows = common.interleaved(paths).map(parse, AUTO).map(coefficients, AUTO)
  return rows.batch(data.count(64, 2)).prefetch(AUTO)


def _below(limit: Any) -> tf.Tensor:
  return tf.random.uniform([], maxval=limit, dtype=tf.int32)


def video_clips(data: Data) -> Dataset:
  span = _FRAME_STRIDE * data.count(32, 2)

  def write(folder: common.Path, rng: common.Random) -> None:
    distinct = data.count(10, 1)
    jpegs = [common.jpeg(rng, _HEIGHT, _WIDTH, 85) for _ in range(distinct)]
    frames = [*map(common.feature, jpegs)] * (_STORED_FRAMES // distinct)
    video = tf.train.SequenceExample(
        context={"feature": {"labels": common.feature(7)}},
        feature_lists={"feature_list": {"jpegs": {"feature": frames}}},
    )
    common.write_shards(folder, [video.SerializeToString()] * data.count(8, 4))

  def clip(record: tf.Tensor) -> Any:
    context, lists = tf.io.parse_single_sequence_example(
        record,
        {"labels": tf.io.VarLenFeature(tf.int64)},
        {"jpegs": tf.io.FixedLenSequenceFeature([], tf.string)},
    )
    first = _below(_STORED_FRAMES - span)
    jpegs = tf.gather(lists["jpegs"], tf.range(0, span, _FRAME_STRIDE) + first)
    frames = tf.map_fn(
        lambda jpeg: tf.io.decode_jpeg(jpeg, channels=3),
        jpegs,
        fn_output_signature=tf.uint8,
    )
    margin = 30 + _below(30)
    top, left = _below(margin), _below(margin)
    bottom, right = top + _HEIGHT - margin, left + _WIDTH - margin
    resized = tf.image.resize(frames[:, top:bottom, left:right], [_SIDE, _SIDE])
    pixels = tf.cast(resized, tf.uint8)
    flipped = tf.cond(
        _below(2) == 1, lambda: tf.image.flip_left_right(pixels), lambda: pixels
    )
    label = tf.sparse.to_dense(context["labels"])[0]
    return tf.cast(flipped, tf.float32) / 255.0, tf.one_hot(label, 400)

  records = common.interleaved(common.files(data.folder("videos", write)))
  clips = records.shuffle(8).map(clip, AUTO)
  return clips.batch(2, drop_remainder=True).prefetch(AUTO)


PIPELINES = [
    Pipeline(keyword_mfcc, "a second of sound in an int64 list, to MFCCs"),
    Pipeline(
        video_clips,
        "32 JPEG frames of 250: `map_fn` to decode, crop, resize and flip",
        deterministic=False,
    ),
]
