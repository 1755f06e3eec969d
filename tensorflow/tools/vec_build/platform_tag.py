# SPDX-License-Identifier: Apache-2.0
"""Works out the oldest manylinux platform on which a library loads.

Auditwheel does this too, and the tests compare with it, but a build that may
have no network cannot install it.
"""

import platform
import re

_LIBRARIES = ("GLIBCXX", "CXXABI", "GCC")

# The newest symbol version of each of `_LIBRARIES`, by glibc's minor version.
_POLICIES = {
    27: ("3.4.24", "1.3.11", "7.0.0"),
    28: ("3.4.24", "1.3.11", "7.0.0"),
    31: ("3.4.28", "1.3.12", "7.0.0"),
    34: ("3.4.29", "1.3.13", "7.0.0"),
    35: ("3.4.30", "1.3.13", "12.0.0"),
    36: ("3.4.30", "1.3.13", "12.0.0"),
    39: ("3.4.33", "1.3.15", "14.0.0"),
}


def _numbers(version: str) -> list[int]:
  return [int(part) for part in version.split(".")]


def of(library: bytes, base_tag: str) -> str:
  """Returns the tag of a wheel tagged `base_tag`, with `library` added.

  This machine accepts the tag. Installers judge by glibc alone, so a compiler
  that is newer than the machine's glibc can leave only plain `linux`.

  Args:
    library: The contents of the shared libraries that were built here.
    base_tag: The platform tag of the base wheel.
  """
  _, _, base_glibc, machine = base_tag.split("_", 3)
  if b"\0GLIBC_ABI_" in library:  # A feature that only new loaders have.
    return f"linux_{machine}"
  needed = re.findall(
      rb"(?<=\0)(GLIBC|GLIBCXX|CXXABI|GCC)_(\d+(?:\.\d+)+)(?=\0)", library
  )
  own_glibc = _numbers(platform.libc_ver()[1])[1]
  for glibc, versions in _POLICIES.items():
    newest = {"GLIBC": f"2.{glibc}", **dict(zip(_LIBRARIES, versions))}
    if int(base_glibc) <= glibc <= own_glibc and all(
        _numbers(version.decode()) <= _numbers(newest[name.decode()])
        for name, version in needed
    ):
      return f"manylinux_2_{glibc}_{machine}"
  return f"linux_{machine}"
