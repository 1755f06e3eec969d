# SPDX-License-Identifier: Apache-2.0
"""Writes a pipeline so that stock's `repeat` has neither of two faults.

We do not copy them, and are compared with this pipeline where they strike:

* At an epoch's end `repeat` leaves its caller's end flag set. If the next epoch
  starts with an error, `zip`, `interleave` and the like drop all later rows.
  So does `concatenate`, between its inputs.
* An endless `repeat` ends after an epoch without rows, but starts another if it
  is asked again.

A `zip` of one dataset gives the same elements. It also clears the flag before
it reads, and stays at its end.
"""

import re

from tensorflow.python.data.vectorized_testing.histories.drawing import cases

_DEFINITION = """\
def sound_repeat(dataset, count=None):
  if not ({fuses} and type(dataset).__name__ == "_ShuffleDataset"):
    dataset = tf.data.Dataset.zip(dataset)
  return tf.data.Dataset.zip(dataset.repeat(count))
def sound_concatenate(first, second):
  return first.concatenate(tf.data.Dataset.zip(second))
tf.data.Dataset.sound_repeat = sound_repeat
tf.data.Dataset.sound_concatenate = sound_concatenate"""


def rewritten(program: cases.Program) -> cases.Program | None:
  """Returns the program with each of those made sound, if it has any."""
  *functions, pipeline = program.pipeline
  sound, count = re.subn(r"\.(repeat|concatenate)\(", r".sound_\1(", pipeline)
  if not count:
    return None
  fuses = not re.search("(optimizations|repeat_fusion) = False", pipeline)
  return program._replace(
      pipeline=(
          _DEFINITION.format(fuses=fuses),
          *functions,
          sound,
      )
  )
