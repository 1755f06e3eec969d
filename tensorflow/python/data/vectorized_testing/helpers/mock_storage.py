# SPDX-License-Identifier: Apache-2.0
"""`mock://`: local files, read with the faults and waits of a remote store.

The file system is a plugin, compiled when a process first needs it. It opens no
socket. A file's faults are spelled in its name, so tests share no settings:

  tf.data.TFRecordDataset(mock_storage.url(local_path, most_bytes=100))
"""

import ctypes
import functools
import os
import subprocess
import tempfile
from typing import NamedTuple

import tensorflow as tf

_PLUGIN = r"""
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "tensorflow/c/experimental/filesystem/filesystem_interface.h"

namespace {

std::atomic<long> opens, reads, bytes, waiting, most_waiting;

struct File {
  long most_bytes, failing_read, failing_byte, failures, latency_ms;
  int descriptor;
  std::atomic<long> reads, failed;
};

// Fills in the settings that `name` starts with, and returns its local path.
const char* Parse(const char* name, File* file) {
  int length = 0;
  sscanf(name, "/%ld,%ld,%ld,%ld,%ld%n", &file->most_bytes, &file->failing_read,
         &file->failing_byte, &file->failures, &file->latency_ms, &length);
  return length > 0 ? name + length : "";
}

void Wait(long milliseconds) {
  const long now = ++waiting;
  long most = most_waiting;
  while (now > most && !most_waiting.compare_exchange_weak(most, now)) {
  }
  if (milliseconds > 0) usleep(milliseconds * 1000);
  --waiting;
}

int64_t Read(const TF_RandomAccessFile* handle, uint64_t offset, size_t size,
             char* buffer, TF_Status* status) {
  File& file = *static_cast<File*>(handle->plugin_file);
  const long start = offset;
  long wanted = size;
  ++reads;
  Wait(file.latency_ms);
  const long number = ++file.reads;
  const bool is_due = (file.failing_read > 0 && number >= file.failing_read) ||
                      start == file.failing_byte;
  if (is_due && file.failed++ < file.failures) {
    TF_SetStatus(status, TF_UNAVAILABLE, "The mock store is unavailable.");
    return -1;
  }
  if (file.most_bytes > 0 && wanted > file.most_bytes) wanted = file.most_bytes;
  if (start < file.failing_byte && start + wanted > file.failing_byte) {
    wanted = file.failing_byte - start;
  }
  const long count = pread(file.descriptor, buffer, wanted, start);
  if (count < 0) {
    TF_SetStatus(status, TF_FAILED_PRECONDITION, "The file cannot be read.");
    return -1;
  }
  bytes += count;
  if (count < wanted) {
    TF_SetStatus(status, TF_OUT_OF_RANGE, "The file has ended.");
  } else {
    TF_SetStatus(status, TF_OK, "");
  }
  return count;
}

void Close(TF_RandomAccessFile* handle) {
  File* file = static_cast<File*>(handle->plugin_file);
  close(file->descriptor);
  delete file;
}

void Open(const TF_Filesystem*, const char* name, TF_RandomAccessFile* handle,
          TF_Status* status) {
  File* file = new File();
  file->descriptor = open(Parse(name, file), O_RDONLY | O_CLOEXEC);
  if (file->descriptor < 0) {
    delete file;
    TF_SetStatus(status, TF_NOT_FOUND, name);
    return;
  }
  ++opens;
  handle->plugin_file = file;
  TF_SetStatus(status, TF_OK, "");
}

void Stat(const TF_Filesystem*, const char* name, TF_FileStatistics* result,
          TF_Status* status) {
  File settings;
  struct stat found;
  if (stat(Parse(name, &settings), &found) != 0) {
    TF_SetStatus(status, TF_NOT_FOUND, name);
    return;
  }
  *result = {found.st_size, 0, S_ISDIR(found.st_mode)};
  TF_SetStatus(status, TF_OK, "");
}

void Exists(const TF_Filesystem* system, const char* name, TF_Status* status) {
  TF_FileStatistics unused;
  Stat(system, name, &unused, status);
}

// TensorFlow frees these tables.
template <typename T>
T* Zeroed() {
  return static_cast<T*>(calloc(1, sizeof(T)));
}

}  // namespace

extern "C" void TakeCounts(long* counts) {
  for (std::atomic<long>* count : {&opens, &reads, &bytes, &most_waiting}) {
    *counts++ = count->exchange(0);
  }
}

void TF_InitPlugin(TF_FilesystemPluginInfo* plugin) {
  auto* files = Zeroed<TF_RandomAccessFileOps>();
  files->read = Read;
  files->cleanup = Close;
  auto* system = Zeroed<TF_FilesystemOps>();
  system->init = [](TF_Filesystem*, TF_Status* status) {
    TF_SetStatus(status, TF_OK, "");
  };
  system->cleanup = [](TF_Filesystem*) {};
  system->new_random_access_file = Open;
  system->stat = Stat;
  system->path_exists = Exists;
  auto* scheme = Zeroed<TF_FilesystemPluginOps>();
  TF_SetFilesystemVersionMetadata(scheme);
  scheme->scheme = strdup("mock");
  scheme->random_access_file_ops = files;
  scheme->filesystem_ops = system;
  plugin->num_schemes = 1;
  plugin->ops = scheme;
  plugin->plugin_memory_allocate = malloc;
  plugin->plugin_memory_free = free;
}
"""


class Counts(NamedTuple):
  """What the store has been asked, over all files."""

  opens: int
  reads: int
  bytes: int
  most_reads_at_once: int


@functools.cache
def _plugin() -> ctypes.CDLL:
  """Compiles the plugin, and registers it with this process's TensorFlow."""
  with tempfile.TemporaryDirectory() as directory:
    library = os.path.join(directory, "mock_storage.so")
    subprocess.run(
        ["c++", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
        + ["-I", tf.sysconfig.get_include()]
        + tf.sysconfig.get_link_flags(),
        input=_PLUGIN.encode(),
        check=True,
    )
    tf.experimental.register_filesystem_plugin(library)
    return ctypes.CDLL(library)


def url(
    path: str | os.PathLike[str],
    *,
    most_bytes: int = 0,
    failing_read: int = 0,
    failing_byte: int = -1,
    failures: int = 1,
    latency_ms: int = 0,
) -> str:
  """Returns the name under which TensorFlow reads a local file from the store.

  Reads are counted from each opening of the file. One that fails is an
  `UnavailableError`. One that is short has no error: only the file's end has.

  Args:
    path: The local file.
    most_bytes: If positive, no read gives more than this.
    failing_read: If positive, the number of the read that fails, from 1.
    failing_byte: If not negative, a read that starts here fails, and one that
      starts earlier stops short here. So buffers of any size fail at one place.
    failures: How many times that read fails before it succeeds.
    latency_ms: How long each read waits.
  """
  _plugin()
  settings = (most_bytes, failing_read, failing_byte, failures, latency_ms)
  return f"mock:///{','.join(map(str, settings))}{os.path.abspath(path)}"


def take_counts() -> Counts:
  """Returns the counts since the last call, and sets them to zero."""
  counts = (ctypes.c_long * len(Counts._fields))()
  _plugin().TakeCounts(counts)
  return Counts(*counts)
