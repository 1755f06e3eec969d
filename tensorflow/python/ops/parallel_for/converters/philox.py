# SPDX-License-Identifier: Apache-2.0
"""The Philox 4x32-10 generator as element-wise ops, with a stream for each row.

A random op has one key and one counter. These functions give each row the
numbers that the op's CPU kernel gives for that row's own.
"""

import math
from typing import TypeAlias

from tensorflow.python.framework import constant_op
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import array_ops_stack
from tensorflow.python.ops import bitwise_ops
from tensorflow.python.ops import math_ops

Tensor: TypeAlias = tensor_lib.Tensor

_MULTIPLIERS = [[[0xD2511F53]], [[0xCD9E8D57]]]
_KEY_STEPS = [[[0x9E3779B9]], [[0xBB67AE85]]]
_ROUNDS = 10


def _unsigned(value: object) -> Tensor:
  return constant_op.constant(value, dtypes.uint64)


def _low(t: Tensor) -> Tensor:
  return bitwise_ops.bitwise_and(t, _unsigned(2**32 - 1))


def _high(t: Tensor) -> Tensor:
  return bitwise_ops.right_shift(t, _unsigned(32))


def advance(low: Tensor, high: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
  """Adds int64 `steps` to a counter of 128 bits, given as uint64 halves."""
  moved = low + array_ops.bitcast(steps, dtypes.uint64)
  carry = math_ops.cast(moved < low, dtypes.int64)
  carry -= math_ops.cast(steps < 0, dtypes.int64)
  return moved, high + array_ops.bitcast(carry, dtypes.uint64)


def words(keys: Tensor, counters: Tensor, count: Tensor) -> Tensor:
  """Returns `[rows, count]` words of 32 bits, each in a uint64.

  Args:
    keys: uint64 `[rows, 1]`.
    counters: uint64 `[rows, 2]`.
    count: An int64 scalar.
  """
  blocks = (count + 3) // 4
  halves = array_ops_stack.stack(
      advance(counters[:, :1], counters[:, 1:], math_ops.range(blocks))
  )
  # Words 0 and 2 of each block go through a round together, as do 1 and 3.
  even, odd = _low(halves), _high(halves)
  key = array_ops_stack.stack([_low(keys), _high(keys)])
  for _ in range(_ROUNDS):
    product = array_ops.reverse(even * _unsigned(_MULTIPLIERS), [0])
    even = bitwise_ops.bitwise_xor(
        bitwise_ops.bitwise_xor(_high(product), odd), key
    )
    odd = _low(product)
    key = _low(key + _unsigned(_KEY_STEPS))
  result = array_ops_stack.stack([even[0], odd[0], even[1], odd[1]], 2)
  rows = array_ops.shape(keys, out_type=dtypes.int64)[0]
  return array_ops.reshape(result, [rows, blocks * 4])[:, :count]


def integers(
    keys: Tensor, counters: Tensor, count: Tensor, dtype: dtypes.DType
) -> Tensor:
  """Returns `[rows, count]` uint64, with as many random bits as `dtype` has."""
  if dtype.size == 4:
    return words(keys, counters, count)
  pairs = words(keys, counters, 2 * count)
  return pairs[:, ::2] + pairs[:, 1::2] * _unsigned(2**32)


def uniform(
    keys: Tensor, counters: Tensor, count: Tensor, dtype: dtypes.DType
) -> Tensor:
  """Returns `[rows, count]` float32 or float64 numbers from 0 up to 1."""
  if dtype.size == 4:
    drawn, bits = words(keys, counters, count), 23
  else:
    pairs = words(keys, counters, 2 * count)
    drawn, bits = pairs[:, ::2] * _unsigned(2**32) + pairs[:, 1::2], 52
  fraction = bitwise_ops.bitwise_and(drawn, _unsigned(2**bits - 1))
  return math_ops.cast(fraction, dtype) * 2.0**-bits


def normal(
    keys: Tensor, counters: Tensor, count: Tensor, dtype: dtypes.DType
) -> Tensor:
  """Like `uniform`, for the normal distribution by the Box-Muller transform."""
  pairs = uniform(keys, counters, count + count % 2, dtype)
  radius = math_ops.sqrt(
      -2 * math_ops.log(math_ops.maximum(pairs[:, ::2], 1e-7))
  )
  angle = pairs[:, 1::2] * (2 * math.pi)
  result = array_ops_stack.stack(
      [radius * math_ops.sin(angle), radius * math_ops.cos(angle)], 2
  )
  return array_ops.reshape(result, array_ops.shape(pairs))[:, :count]
