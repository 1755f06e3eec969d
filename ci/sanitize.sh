#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Runs the engine's C++ tests under ThreadSanitizer, then under AddressSanitizer
# and UBSan. CC names a Clang that has its sanitizer runtimes. Arguments go to
# `bazel test`, such as --runs_per_test=20.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

for config in tsan asan; do
  CC="${CC:-clang}" python3 ci/dev.py bazel test "--config=$config" "$@" \
    //tensorflow/core/kernels/vectorized/engine:tests
done
