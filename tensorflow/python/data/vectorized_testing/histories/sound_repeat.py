# SPDX-License-Identifier: Apache-2.0
"""Writes a pipeline so that stock's `repeat` has neither of two faults.

We do not copy them, and are compared with this pipeline where they strike:

* At an epoch's end `repeat` leaves its caller's end flag set. If the next epoch
  starts with an error, `zip`, `interleave` and the like drop all later rows.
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
tf.data.Dataset.sound_repeat = sound_repeat"""


def rewritten(program: cases.Program) -> cases.Program | None:
  """Returns the program with each `repeat` made sound, if it has any."""
  *functions, pipeline = program.pipeline
  if ".repeat(" not in pipeline:
    return None
  fuses = not re.search("(optimizations|repeat_fusion) = False", pipeline)
  return program._replace(
      pipeline=(
          _DEFINITION.format(fuses=fuses),
          *functions,
          pipeline.replace(".repeat(", ".sound_repeat("),
      )
  )
