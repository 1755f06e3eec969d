# SPDX-License-Identifier: Apache-2.0
"""The features, in the order of their commits."""

from vec_build.upstream.plan import Feature

FEATURES = (Feature("vectorize", "All", files=["*"], patches=["*"]),)
NOT_EXPORTED = ("python/data/vectorized_benchmarks/*",)
