# SPDX-License-Identifier: Apache-2.0
"""pfor converters for stateless random ops.

Each row runs the op's own kernel, so it gets the very bits that it gets alone.
"""

from tensorflow.python.ops.parallel_for.converters import by_row
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rules

registry.register(
    "StatelessRandomGetKeyCounter",
    "StatelessRandomGetKeyCounterAlg",
    "StatelessSampleDistortedBoundingBox",
    "StatelessShuffle",
)(by_row.convert)


@registry.register(
    "StatelessParameterizedTruncatedNormal",
    "StatelessRandomBinomial",
    "StatelessRandomGammaV2",
    "StatelessRandomGammaV3",
    "StatelessRandomNormal",
    "StatelessRandomNormalV2",
    "StatelessRandomPoisson",
    "StatelessRandomUniform",
    "StatelessRandomUniformFullInt",
    "StatelessRandomUniformFullIntV2",
    "StatelessRandomUniformInt",
    "StatelessRandomUniformIntV2",
    "StatelessRandomUniformV2",
    "StatelessTruncatedNormal",
    "StatelessTruncatedNormalV2",
)
def _draw_shape(pfor_input: rules.Input) -> rules.Outputs:
  pfor_input.unstacked_input(0)  # Declines a shape that differs between rows.
  return by_row.convert(pfor_input)


@registry.register("StatelessMultinomial")
def _multinomial(pfor_input: rules.Input) -> rules.Outputs:
  pfor_input.unstacked_input(1)  # The number of samples.
  return by_row.convert(pfor_input)
