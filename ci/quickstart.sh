#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Builds the wheel into dist/, installs it in .venv and runs an example.
# Takes the options of configure.py. See docs/building.md.
set -euo pipefail
root=$(dirname "${BASH_SOURCE[0]}")/..

python3 "$root/configure.py" "$@"
for option in "$@"; do
  # These leave nothing to build.
  case $option in -h | --help | --tensorflow?source*) exit ;; esac
done
python3 "$root/ci/dev.py" install
echo "==> Running examples/quickstart.py" >&2
exec "$root/.venv/bin/python" "$root/examples/quickstart.py"
