#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Lints the given files and directories, or all. --fix mends what tools can.
set -euo pipefail
exec python3 "$(dirname "${BASH_SOURCE[0]}")/dev.py" lint "$@"
