# SPDX-License-Identifier: Apache-2.0
"""Assembles our wheel from the base wheel, the patches and our files."""

import base64
from collections.abc import Callable, Collection, Mapping
import csv
import hashlib
import io
from pathlib import Path
import re
import zipfile

from vec_build import native
from vec_build import overlay
from vec_build import platform_tag
from vec_build import protection
from vec_build import repack
from vec_build import series
from vec_build import system
from vec_build import zlib_ng
from vec_build.base_wheel import BaseWheel


def build(
    base: BaseWheel,
    directory: Path,
    compile_native: Callable[[BaseWheel], Mapping[str, bytes]] = native.build,
) -> Path:
  """Writes the wheel into `directory`, whole or not at all, and returns it."""
  source = base.archive()
  with zipfile.ZipFile(source) as archive:
    # Before the compiler's minutes, so that a bad patch stops the build early.
    patches = series.read(base.project.patches)
    system.progress(f"Applying {len(patches)} patches")
    patched = series.apply(patches, archive.read)
    new = overlay.files(base, archive.read, patched, compile_native(base))
    tag = _tag(base, b"".join(v for p, v in new.items() if p.endswith(".so")))
    old_info = _dist_info(base, base.project.version)
    names = {name for name in archive.namelist() if not name.endswith("/")}
    kept = {n for n in names if n not in new and not n.startswith(old_info)}
    info = {
        name.removeprefix(old_info): archive.read(name)
        for name in names
        if name.startswith(old_info)
    }
  old_record = info.pop("RECORD")
  licences = {
      "LICENSE": (base.project.root / "LICENSE").read_bytes(),
      "LICENSE.zlib-ng": zlib_ng.licence(base.project, base.settings),
  }
  fields = "".join(f"\nLicense-File: {name}" for name in licences)
  info["METADATA"] = _with_field(
      metadata(base), "Version", base.our_version + fields
  )
  info["WHEEL"] = _with_field(info["WHEEL"], "Tag", tag)
  info.update((f"licenses/{name}", text) for name, text in licences.items())
  info["licenses/CHANGES"] = _changes(base, names & new.keys())
  new_info = _dist_info(base, base.our_version)
  new = dict(sorted({**new, **protection.files(base)}.items()))
  new.update((new_info + name, info[name]) for name in sorted(info))
  new[f"{new_info}RECORD"] = _record(old_record, kept, new, new_info)
  target = directory / f"{base.distribution}-{base.our_version}-{tag}.whl"
  system.progress(f"Writing {target}")
  with system.staged(target) as draft:
    repack.write(draft, source, kept, new)
  return target


def metadata(base: BaseWheel) -> bytes:
  """Returns the base wheel's core metadata, with our version."""
  with zipfile.ZipFile(base.archive()) as archive:
    text = archive.read(f"{_dist_info(base, base.project.version)}METADATA")
  return _with_field(text, "Version", base.our_version)


def _tag(base: BaseWheel, libraries: bytes) -> str:
  platform = platform_tag.of(libraries, base.platform_tag)
  if platform != base.platform_tag:
    system.progress(
        f"This compiler's library needs the tag {platform}. For a wheel that"
        f" runs wherever {base.platform_tag} does, set toolchain=manylinux"
    )
  *_, python, abi, _ = base.name.split("-")
  return f"{python}-{abi}-{platform}"


def _dist_info(base: BaseWheel, version: str) -> str:
  return f"{base.distribution}-{version}.dist-info/"


def _with_field(text: bytes, name: str, value: str) -> bytes:
  line = f"{name}: {value}".encode()
  return re.sub(f"(?m)^{name}: .*".encode(), line, text, count=1)


def _changes(base: BaseWheel, paths: Collection[str]) -> bytes:
  """Returns the notice of changed files that the Apache License asks for."""
  heading = (
      f"This is a modified build of TensorFlow {base.project.version}. These"
      " of its files were changed:\n"
  )
  return "\n".join([heading, *sorted(paths), ""]).encode()


def _record(
    old: bytes, kept: Collection[str], new: Mapping[str, bytes], info: str
) -> bytes:
  """Returns RECORD, which `wheel` writes only for files that it compresses."""
  rows = [r for r in csv.reader(old.decode().splitlines()) if r[0] in kept]
  for path, content in new.items():
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest())
    rows.append(
        [path, f"sha256={digest.decode().rstrip('=')}", str(len(content))]
    )
  text = io.StringIO()
  csv.writer(text, lineterminator="\n").writerows(
      [*rows, [f"{info}RECORD", "", ""]]
  )
  return text.getvalue().encode()
