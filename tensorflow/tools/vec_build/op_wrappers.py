# SPDX-License-Identifier: Apache-2.0
"""Prints the Python wrappers of the ops in a library. Run as a script.

TensorFlow itself is not imported, so the build needs none of its dependencies.
"""

import ctypes
import os
import sys


def main(base: str, generator: str, library: str, api_defs: str) -> int:
  for name in (
      "libtensorflow_framework.so.2",
      "libtensorflow_cc.so.2",
      "python/lib_pywrap_tensorflow_common.so",
  ):
    ctypes.CDLL(os.path.join(base, "tensorflow", name), ctypes.RTLD_GLOBAL)
  return ctypes.CDLL(generator).PrintOpWrappers(
      os.fsencode(library), os.fsencode(api_defs)
  )


if __name__ == "__main__":
  sys.exit(main(*sys.argv[1:]))
