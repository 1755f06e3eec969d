# SPDX-License-Identifier: Apache-2.0
"""Writes a zip archive from some members of another, and new ones.

`wheel pack` would compress all 1.3 GB again, which takes 50 seconds.
"""

from collections.abc import Collection, Mapping
import copy
from pathlib import Path
import struct
import zipfile

# Of a member's header: all but the name and the extra field, and their lengths.
_HEADER = struct.Struct("<26xHH")
_SIZES_FOLLOW_DATA = 0x8


def write(
    target: Path, source: Path, kept: Collection[str], new: Mapping[str, bytes]
) -> None:
  """Writes an archive whose bytes depend on nothing but the arguments.

  The kept members are copied still compressed.

  Args:
    target: The archive to write.
    source: The archive to copy from.
    kept: The names of the members to copy.
    new: The members that follow them, in order.
  """
  with zipfile.ZipFile(source) as archive:
    members = archive.infolist()
  copied = []
  with source.open("rb") as old, target.open("wb") as out:
    for member in members:
      if member.filename not in kept:
        continue
      old.seek(member.header_offset)
      old.seek(sum(_HEADER.unpack(old.read(_HEADER.size))), 1)
      info = copy.copy(member)
      info.header_offset = out.tell()
      info.flag_bits &= ~_SIZES_FOLLOW_DATA
      out.write(info.FileHeader())
      out.write(old.read(info.compress_size))
      copied.append(info)
    with zipfile.ZipFile(out, "w") as archive:
      archive.filelist.extend(copied)
      for name, content in new.items():
        info = zipfile.ZipInfo(name, members[0].date_time)
        info.external_attr = 0o100644 << 16
        archive.writestr(info, content, zipfile.ZIP_DEFLATED)
