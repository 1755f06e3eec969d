#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Compares the TensorFlow in .venv, which ci/quickstart.sh builds, with stock.
# See docs/benchmarks.md, or run with --help.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD

ci/dev.py sync
cd tensorflow/python/data/vectorized_testing
if [[ ${1-} == --converters ]]; then
  exec "$root/.venv/bin/python" -m benchmarks.converter_sweep "${@:2}"
fi
exec "$root/.venv/bin/python" -m benchmarks.main \
  --docs "$root/docs" --peer-directory "$root/build/peers" "$@"
