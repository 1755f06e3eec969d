# SPDX-License-Identifier: Apache-2.0
"""Text files as people and other systems write them, and ways to read them."""

from collections.abc import Sequence
import gzip
import pathlib
from typing import Any

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import outcomes

_CONTENTS = {
    "crlf": b"a,1\r\nb,2\r\n\r\nc,3\r\n",
    "cr": b"a,1\rb,2\r\r\nc\r",
    "bom": b"\xef\xbb\xbfa,1\nb,2\n",
    "empty": b"",
    "no last newline": b"a,1\nb,2",
    "empty lines": b"\n\na\n\n\nb\n\n",
    "données 日本語": "é,1\n日本,2\u2028\n".encode(),
    "utf-16": "a,1\r\nb,2\r\n".encode("utf-16"),
    "latin-1": "é,1\n\0\x1a,2\n".encode("latin-1"),
    "long": b"x" * 300_000 + b"\r\n" + b"y" * 9,
    "many": b"".join(b"%d\r\n" % i for i in range(3000)),
}


def write(directory: pathlib.Path, compression: str) -> list[str]:
  paths = []
  for name, content in _CONTENTS.items():
    path = directory / f"{name}{compression}.txt"
    path.write_bytes(gzip.compress(content) if compression else content)
    paths.append(str(path))
  return paths


def read(
    paths: Sequence[str], compression: str, buffer_size: int, vectorize: bool
) -> list[Any]:
  """Returns batches of the lines and their lengths."""
  lines = tf.data.TextLineDataset(paths, compression, buffer_size)
  dataset = lines.map(lambda line: (line, tf.strings.length(line))).batch(100)
  if vectorize:
    dataset = tf.data.experimental.vectorize(dataset, strict=True)
  return outcomes.of_dataset(dataset)
