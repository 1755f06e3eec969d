# SPDX-License-Identifier: Apache-2.0
"""Says how to make a measured stage faster."""

import re

from tensorflow.python.data.vectorizer import report

_VECTORIZE = (
    "This stage ran one element at a time. Set TF_DATA_VECTORIZE=1, or end the"
    " pipeline with tf.data.experimental.vectorize."
)
_READ_AT_ONCE = (
    "Read several files at once: pass num_parallel_reads, or give `interleave`"
    " a cycle_length and num_parallel_calls."
)
_CALL_AT_ONCE = (
    "It mostly waits, so let many calls wait at once: give the `map` a large"
    " num_parallel_calls and use_unbounded_threadpool=True."
)
_AFTER_BATCH = (
    "This op is called for each row. Move it to a `map` after `batch`, if it"
    " can take a whole batch."
)
_OTHERWISE = (
    "If its results are the same in each epoch, add `cache` after it, or store"
    " them. Otherwise it needs more cores, or less work for each row."
)

_READERS = r"(TFRecord|TextLine|CSV|FixedLengthRecord)Dataset"
# By the costliest op. `vectorize` gains these little.
_ALWAYS = {
    r"GeneratorDataset": (
        "Python is called for each element. Yield whole batches and `unbatch`"
        " them, or pass the arrays to from_tensor_slices."
    ),
    r".*PyFunc": (
        "Python is called for each element. Use TensorFlow ops, or move the"
        " call to a `map` after `batch`."
    ),
    r"Decode(AndCrop)?(Jpeg|Png|Image|Gif|Bmp|WebP)": (
        "Decode fewer pixels: store the images at the size that you train on,"
        " or use tf.io.decode_and_crop_jpeg or decode_jpeg's `ratio`. If they"
        " fit in memory, `cache` them decoded."
    ),
    r"ReadFile": "Pack small files into a few large TFRecord files.",
}
_ONCE_VECTORIZED = {
    _READERS: _READ_AT_ONCE + " Uncompressed files take less time to read.",
    r"Shuffle": (
        "It copies each row in and out. Shuffle rows while they are small,"
        " before they are decoded, or use a smaller buffer."
    ),
    r"\w*[Bb]atchDataset": (
        "It copies each row. Keep rows small until they are batched: cast them"
        " to a wider type in a `map` after `batch`."
    ),
    r"(Range|TensorSlice|Tensor|Prefetch)Dataset": (
        "It does little but hand over elements. Use larger batches."
    ),
    r"(FlatMap|\w*Interleave)Dataset": (
        "It makes a dataset of each element. Let each of those hold more rows,"
        " or use a `map` and `unbatch`."
    ),
}


def _look_up(table: dict[str, str], op: str) -> str:
  return next((text for key, text in table.items() if re.match(key, op)), "")


def advise(
    stage: report.Stage, reason: str, waits: bool, as_written: bool
) -> str:
  """Returns what the user can do about `stage.op`.

  Args:
    stage: The stage, with its costliest op.
    reason: Why that op runs for each row, if it does.
    waits: Whether the stage spends most of its time waiting.
    as_written: Whether it ran without `vectorize`.
  """
  op = stage.op or ""
  if waits and re.match(_READERS, op):
    return _READ_AT_ONCE
  if text := _look_up(_ALWAYS, op):
    overlaps = waits and re.match(".*PyFunc|ReadFile", op)
    return f"{text} {_CALL_AT_ONCE}" if overlaps else text
  if as_written and stage.status is not report.Status.NOT_VECTORIZED:
    return _VECTORIZE
  if ": " in reason:  # It holds a remedy.
    return f"{reason[0].upper()}{reason[1:]}."
  if reason and stage.status is not report.Status.UNCHANGED:
    return _AFTER_BATCH
  return _look_up(_ONCE_VECTORIZED, op) or _OTHERWISE
