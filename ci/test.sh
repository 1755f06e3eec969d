#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Builds and installs the wheel, lints, and runs every test against it. Given
# test files, runs only those, on the sources as they are, and packs no wheel.
set -euo pipefail
exec python3 "$(dirname "${BASH_SOURCE[0]}")/dev.py" test "$@"
