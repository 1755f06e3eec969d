# SPDX-License-Identifier: Apache-2.0
"""The wheel's files that keep stock from taking its place unnoticed."""

from pathlib import Path

from vec_build import install_guard
from vec_build.base_wheel import BaseWheel

_GUARD = "_tensorflow_vec_guard"


def _alias(base: BaseWheel) -> dict[str, bytes]:
  """Returns the record of an empty package `tensorflow`, as if installed.

  Installers ignore `Provides-Dist`, and this is all that they look for.

  Args:
    base: A base wheel that has another name.
  """
  # With our own version, pip would take our CUDA wheel to be installed already.
  version = f"{base.our_version}.cpu"
  name, release = base.settings.base, base.project.version
  info = f"tensorflow-{version}.dist-info"
  metadata = f"""\
Metadata-Version: 2.1
Name: tensorflow
Version: {version}
Summary: Another name for {name} {base.our_version}, which installed it.
Requires-Dist: {name}=={release}
Provides-Extra: gcs-filesystem
Requires-Dist: {name}[gcs-filesystem]=={release}; extra == "gcs-filesystem"
"""
  contents = {
      "METADATA": metadata,
      "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "RECORD": f"{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n",
  }
  # A wheel may have only one .dist-info at its top.
  directory = f"{base.distribution}-{base.our_version}.data/platlib/{info}"
  return {f"{directory}/{k}": text.encode() for k, text in contents.items()}


def files(base: BaseWheel) -> dict[str, bytes]:
  """Returns the guard, and the name that other packages require, by path."""
  return {
      f"{_GUARD}/__init__.py": Path(install_guard.__file__).read_bytes(),
      f"{_GUARD}.pth": f"import {_GUARD}; {_GUARD}.watch()\n".encode(),
      **(_alias(base) if base.distribution != "tensorflow" else {}),
  }
