#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""The development loop. See docs/development.md, or run with --help."""

from pathlib import Path
import sys

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tensorflow/tools"))

from vec_build import cli
from vec_build import system

if __name__ == "__main__":
  with system.errors_reported():
    cli.main()
