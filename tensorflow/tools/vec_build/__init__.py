# SPDX-License-Identifier: Apache-2.0
"""Builds the wheel. Needs no TensorFlow, so it is imported as `vec_build`."""
