# SPDX-License-Identifier: Apache-2.0
"""Writes the protobuf wire format in all the ways it allows, and damages it."""

from collections.abc import Iterable
import functools
import random

VARINT, FIXED64, DELIMITED, START_GROUP, END_GROUP, FIXED32 = range(6)


@functools.lru_cache(1 << 15)
def varint(value: int, length: int = 1) -> bytes:
  """Encodes `value` in at least `length` bytes."""
  value &= (1 << 64) - 1
  length = max(length, -(-value.bit_length() // 7))
  return bytes(
      value >> 7 * i & 127 | (128 if i < length - 1 else 0)
      for i in range(length)
  )


def field(number: int, wire_type: int, payload: bytes) -> bytes:
  if wire_type == DELIMITED:
    payload = varint(len(payload)) + payload
  return varint(number << 3 | wire_type) + payload


def message(number: int, *parts: bytes) -> bytes:
  return field(number, DELIMITED, b"".join(parts))


def repeated(
    rng: random.Random, number: int, wire_type: int, items: Iterable[bytes]
) -> list[bytes]:
  """Returns the fields of a numeric list: packed, unpacked or both in turn."""
  items = list(items)
  cut = rng.randint(0, len(items))
  unpacked = [field(number, wire_type, item) for item in items]
  return rng.choice([
      [message(number, *items)],
      unpacked,
      [message(number, *items[:cut]), message(number, *items[cut:])],
      [message(number, *items[:cut]), *unpacked[cut:]],
      [*unpacked[:cut], message(number, *items[cut:])],
  ])


def unknown_field(rng: random.Random) -> bytes:
  number = rng.choice([99, 2047, 70_000])
  return rng.choice([
      field(number, VARINT, varint(rng.getrandbits(64))),
      field(number, FIXED32, rng.randbytes(4)),
      field(number, FIXED64, rng.randbytes(8)),
      message(number, rng.randbytes(rng.randrange(5))),
      field(number, START_GROUP, b"") + field(number, END_GROUP, b""),
  ])


def damage(rng: random.Random, data: bytes) -> bytes:
  """Cuts `data` short, or changes, drops or adds a few of its bytes."""
  if not data:
    return rng.randbytes(2)
  at = rng.randrange(len(data))
  head, tail = data[:at], data[at + 1 :]
  return rng.choice([
      head,
      head + tail,
      head + bytes([data[at] ^ 1 << rng.randrange(8)]) + tail,
      head + bytes([(data[at] + rng.choice([1, -1])) % 256]) + tail,
      head + rng.choice([b"\x00", b"\x80", b"\xff"]) + tail,
      head + rng.randbytes(rng.randint(1, 3)) + data[at:],
      head + b"\xff" * 11 + data[at + 11 :],
      data + rng.randbytes(rng.randint(1, 3)),
  ])
