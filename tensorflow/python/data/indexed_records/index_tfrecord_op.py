# SPDX-License-Identifier: Apache-2.0
"""`tf.io.index_tfrecord`."""

from typing import Any

from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import gen_indexed_record_ops
from tensorflow.python.util import compat
from tensorflow.python.util.tf_export import tf_export

ops.NotDifferentiable("IndexTFRecordV1000")


@tf_export("io.index_tfrecord")
def index_tfrecord(
    path: Any, index_path: Any, name: str | None = None
) -> tensor_lib.Tensor:
  """Writes the index of a TFRecord file, for `tf.data.TFRecordDataset`.

  The index is what NVIDIA DALI's `tfrecord2idx` writes: a line for each record,
  with its offset, a space, and its size with the 16 bytes of framing.

  >>> import os, tempfile
  >>> path = os.path.join(tempfile.mkdtemp(), "words.tfrecord")
  >>> with tf.io.TFRecordWriter(path) as writer:
  ...   writer.write_many(["a", "cat"])
  >>> int(tf.io.index_tfrecord(path, path + ".idx"))
  2
  >>> print(tf.io.read_file(path + ".idx").numpy().decode())
  0 17
  17 19

  Args:
    path: An uncompressed TFRecord file.
    index_path: Where to write its index.
    name: (Optional.) A name for the operation.

  Returns:
    The number of records, as an int64 scalar.

  Raises:
    tf.errors.DataLossError: If the file is compressed, cut short, or has a
      damaged length. Nothing is written then.
    tf.errors.InvalidArgumentError: If `index_path` holds records.
  """
  return gen_indexed_record_ops.index_tf_record_v1000(
      compat.path_to_str(path), compat.path_to_str(index_path), name
  )
