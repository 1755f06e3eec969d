# SPDX-License-Identifier: Apache-2.0
"""Remembers which call of the user's made each dataset.

One call may make several: `counter` is a `scan` of a repeated tensor.
"""

from collections.abc import Sequence
import contextlib
import dataclasses
import inspect
import linecache
import os
import pathlib
import re
import types
from typing import Any
import weakref

from tensorflow.python.util import tf_stack

_DATA = pathlib.Path(__file__).parents[1]
_TENSORFLOW = f"{_DATA.parents[1]}{os.sep}"
_API = (f"{_DATA / 'ops'}{os.sep}", f"{_DATA / 'experimental' / 'ops'}{os.sep}")
_TRACER = str(_DATA / "ops" / "structured_function.py")
_OTHER_LIBRARIES = re.compile(
    r"[/\\]((tf_)?keras[/\\]src|tensorflow_(addons|hub|io|text))[/\\]"
    r"|__autograph_gen"
)


@dataclasses.dataclass(eq=False)
class Call:
  """A call of one of tf.data's functions or classes."""

  name: str  # Empty if it has no public one.
  traceback: Any
  datasets: int = 0


@dataclasses.dataclass(eq=False)
class Site:
  """One of the datasets of a call, the last of which is its result."""

  class_name: str
  call: Call
  number: int
  inputs: Sequence["Site | None"]
  dataset: Any  # A weak reference.


def site_of(variant: Any) -> Site | None:
  return getattr(variant, "_site", None)


def record(dataset: Any) -> None:
  """Notes a new dataset's site on its tensor, unless it only wraps another."""
  variant = dataset._variant_tensor_attr
  if site_of(variant):
    return
  call = _current_call()
  call.datasets += 1
  inputs = [
      site_of(getattr(each, "_variant_tensor_attr", None))
      for each in dataset._inputs()
  ]
  name = type(dataset).__name__
  with contextlib.suppress(AttributeError):  # A subclass may pass no tensor.
    variant._site = Site(
        name, call, call.datasets, inputs, weakref.ref(dataset)
    )


def record_rewrite(rewritten: Any, dataset: Any) -> None:
  """Adds to the site of a rewritten dataset what that does not know."""
  if site := site_of(rewritten._variant_tensor):
    site.class_name = "RewriteDataset"
    site.inputs = [site_of(dataset._variant_tensor)]


def users_line(traceback: Any) -> str:
  """Returns the file, number and text of the user's last line, or nothing."""
  frames = [
      frame
      for frame in traceback or ()
      if not _is_tensorflows(frame.filename)
      and not _OTHER_LIBRARIES.search(frame.filename)
  ]
  # `tf.load_op_library` defines each op's function by `exec`.
  while len(frames) > 1 and _is_generated(frames[-1]):
    frames.pop()
  if not frames:
    return ""
  path, number = frames[-1].filename, frames[-1].lineno
  code = linecache.getline(path, number).strip()
  place = f"{os.path.basename(path)}:{number}"
  return f"{place}: {code}" if code else place


def _is_generated(frame: Any) -> bool:
  return frame.filename == "<string>" and frame.name.isidentifier()


def _is_tensorflows(path: str) -> bool:
  return path.startswith(_TENSORFLOW) and not path.endswith("_test.py")


def _current_call() -> Call:
  """Returns the outermost call of tf.data since the user's own code."""
  entry, name, nested = None, "", False
  frame = inspect.currentframe()
  while frame and _is_tensorflows(path := frame.f_code.co_filename):
    if path == _TRACER:
      if not nested:  # As in `interleave(TFRecordDataset)`.
        break
    elif path.startswith(_API):
      nested = bool(frame.f_code.co_flags & inspect.CO_NESTED)
      if not nested and (public := _public_name(frame)):
        entry, name = frame, public
    frame = frame.f_back
  # Kept with the frame, it lasts just as long as the call does.
  notes = entry.f_locals if entry else {}
  if "<call>" not in notes:
    notes["<call>"] = Call(name, tf_stack.extract_stack())
  return notes["<call>"]


def _public_name(frame: types.FrameType) -> str:
  name = frame.f_code.co_name
  if name == "__init__":
    name = type(frame.f_locals.get("self")).__name__
  return "" if name.startswith("_") or name == "apply" else name
