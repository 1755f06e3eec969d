#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Fuzzes the parsers with libFuzzer under AddressSanitizer and UBSan.
#
#   ci/fuzz.sh [SECONDS [TARGET...]]
#
# CC names a Clang that has its sanitizer runtimes. Inputs are kept in
# build/fuzzing, and so is any that fails.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

seconds="${1:-600}"
targets=("${@:2}")
((${#targets[@]})) || targets=(tensor_proto example sequence_example text tfrecord index inflate png)
package=tensorflow/core/kernels/vectorized/fuzzing

labels=()
for target in "${targets[@]}"; do
  labels+=("//$package:${target}_test" "//$package:${target}_fuzzer")
done
CC="${CC:-clang}" python3 ci/dev.py bazel build --config=fuzz "${labels[@]}"

# TensorFlow's libraries are not instrumented, and never free their registries.
export ASAN_OPTIONS=detect_container_overflow=0:detect_leaks=0:allocator_may_return_null=1
for target in "${targets[@]}"; do
  mkdir -p "build/fuzzing/$target"
  "bazel-bin/$package/${target}_test" "build/fuzzing/$target"
  "bazel-bin/$package/${target}_fuzzer" -max_total_time="$seconds" \
    -max_len=32768 -print_final_stats=1 -artifact_prefix=build/fuzzing/ \
    "build/fuzzing/$target"
done
