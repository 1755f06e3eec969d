#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Configures the build. See docs/building.md, or run with --help."""

from pathlib import Path
import sys

sys.path.insert(0, str(Path(__file__).resolve().parent / "tensorflow/tools"))

from vec_build import configure_cli
from vec_build import system

if __name__ == "__main__":
  with system.errors_reported():
    configure_cli.main()
