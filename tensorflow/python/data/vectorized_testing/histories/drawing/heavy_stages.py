# SPDX-License-Identifier: Apache-2.0
"""The stages of random pipelines with large rows, products or constants."""

from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  function_stages,
)

Chain: TypeAlias = chain_lib.Chain

_MOST_ROWS_IN_A_READ = 16
# Their kernels split the work between threads, which decides the last bits.
_PRODUCTS = (
    "large(n, [500 + n * 37 % 1100, 257]) @ matrix(257, 80)",
    "large(n, [1 + n % 40, 257]) @ matrix(257, 80)",
    "tf.linalg.matvec(matrix(300, 400), large(n, [400]))",
    "tf.matmul(large(n, [9000, 8]), matrix(9000, 8), transpose_a=True)",
    "tf.matmul(large(n, [4, 30, 200]), matrix(200, 64))",
    "tf.nn.relu(large(n, [64, 200]) @ matrix(200, 64) + matrix(1, 64)[0])",
    "tf.nn.conv2d(large(n, [1, 40, 40, 8]), large(1, [3, 3, 8, 8]), 1, 'SAME')",
    "tf.reduce_sum(large(n, [150_000 + n % 9]))",
    "tf.reduce_mean(large(n, [3000, 40]), 0)",
    "tf.reduce_mean(large(n, [400, 400]))",
    "tf.norm(large(n, [200_000]))",
)
# Stock computes these once, before the first row.
_CONSTANTS = (
    "tf.matmul(matrix(60000, 8), matrix(60000, 8), transpose_a=True)",
    "tf.matmul(matrix(30000, 4), matrix(30000, 16), transpose_a=True)",
    "tf.matmul(matrix(700, 257), matrix(257, 80))[::50]",
    "tf.reduce_sum(matrix(60000, 8))",
    "tf.reduce_sum(tf.sin(tf.range(200_000.0)))",
)


def _add(chain: Chain, lines: list[str], keys: str) -> None:
  items = ", ".join(f'"{key}": {key}' for key in keys)
  lines = ['n = row["n"] % 1009', *lines, f"return {{{items}}}"]
  function = chain.define("map", "row", lines)
  chain.call("map", function, chain.parallelism(), reads_ahead=True)
  chain.keys = sorted(keys)


def _large_rows(chain: Chain) -> None:
  """Adds rows of 70 KB to 2.4 MB, around the sizes at which blocks change."""
  side = chain.pick(77, 77, 150, 220, 450)
  height = chain.pick(f"{side}", f"{side}", f"{side} + n % 3")
  key = chain.pick("x", "x", "i", "g")
  value = f"large(n, [{height}, {side}, 3])"
  forms = {"i": "tf.cast({} * 99, tf.uint8)", "g": "tf.reshape({}, [-1])"}
  _add(chain, [f"{key} = {forms.get(key, '{}').format(value)}"], f"n{key}")
  chain.most_rows = _MOST_ROWS_IN_A_READ
  if chain.chance(0.6):
    function_stages.add_map(chain)


def _product(chain: Chain) -> None:
  _add(chain, [f"n += checksum_of({chain.pick(*_PRODUCTS)})"], "n")
  chain.most_rows = _MOST_ROWS_IN_A_READ


def _constant(chain: Chain) -> None:
  scaled = f"{chain.pick(*_CONSTANTS)} * tf.cast(n + 1, tf.float32)"
  _add(chain, [f"n += checksum_of({scaled})"], "n")


def _in_place(chain: Chain) -> None:
  op = chain.pick("InplaceAdd", "InplaceSub", "InplaceUpdate")
  _add(chain, [f"u = changed_in_place({op!r}, n, {chain.pick(2, 5)})"], "nu")


STAGES = {_large_rows: 0.2, _product: 0.1, _constant: 0.1, _in_place: 0.1}
