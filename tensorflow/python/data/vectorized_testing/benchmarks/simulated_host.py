# SPDX-License-Identifier: Apache-2.0
"""Lets a small machine stand in for one with many cores.

A preloaded library tells a process that it has so many. In place of computing,
an op takes one of them and sleeps, which leaves the real cores to scheduling.
"""

import dataclasses
import functools
import pathlib
import subprocess
from typing import Any

import tensorflow as tf

_CORES = r"""
#include <dlfcn.h>
#include <sched.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" int sched_getaffinity(pid_t, size_t bytes, cpu_set_t* set) noexcept {
  memset(set, 0, bytes);
  const int cores = atoi(getenv("SIMULATED_CORES"));
  for (int core = 0; core < cores; ++core) CPU_SET_S(core, bytes, set);
  return 0;
}

// The real machine's quota must not bound them.
extern "C" FILE* fopen(const char* path, const char* mode) {
  static const auto real =
      reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"));
  if (strcmp(path, "/proc/self/cgroup") != 0) return real(path, mode);
  errno = ENOENT;
  return nullptr;
}
"""

# The C API compiles in a second, and loads into any build of TensorFlow.
_OP = r"""
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <semaphore>
#include <thread>

#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

namespace {

std::counting_semaphore<> free_cores(atoi(getenv("SIMULATED_CORES")));

int64_t Input(TF_OpKernelContext* context, int index, TF_Status* status) {
  TF_Tensor* tensor;
  TF_GetInput(context, index, &tensor, status);
  const int64_t value = *static_cast<int64_t*>(TF_TensorData(tensor));
  TF_DeleteTensor(tensor);
  return value;
}

void Compute(void*, TF_OpKernelContext* context) {
  TF_Status* status = TF_NewStatus();
  const std::chrono::microseconds duration(Input(context, 1, status));
  free_cores.acquire();
  std::this_thread::sleep_for(duration);
  free_cores.release();

  const int64_t row = Input(context, 0, status);
  const int64_t size = Input(context, 2, status);
  if (TF_Tensor* result = TF_AllocateOutput(context, 0, TF_INT64, &size,
                                            size > 1, 8 * size, status)) {
    *static_cast<int64_t*>(TF_TensorData(result)) = row;
    TF_DeleteTensor(result);
  } else {
    TF_OpKernelContext_Failure(context, status);
  }
  TF_DeleteStatus(status);
}

const bool registered = [] {
  const char* const name = "SimulatedWork";
  TF_Status* status = TF_NewStatus();
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder(name);
  for (const char* input : {"row: int64", "microseconds: int64", "size: int64"})
    TF_OpDefinitionBuilderAddInput(op, input);
  TF_OpDefinitionBuilderAddOutput(op, "result: int64");
  TF_OpDefinitionBuilderSetShapeInferenceFunction(
      op, TF_ShapeInferenceContextSetUnknownShape);
  TF_RegisterOpDefinition(op, status);
  auto* kernel = TF_NewKernelBuilder(name, "CPU", nullptr, Compute, nullptr);
  TF_RegisterKernelBuilder(name, kernel, status);
  TF_DeleteStatus(status);
  return true;
}();

}  // namespace
"""


def build(data: pathlib.Path) -> None:
  """Compiles both libraries into the data directory."""
  with_tensorflow = ["-I", tf.sysconfig.get_include()]
  with_tensorflow += tf.sysconfig.get_link_flags()
  for name, source, flags in (
      ("cores.so", _CORES, ["-ldl"]),
      ("work.so", _OP, with_tensorflow),
  ):
    subprocess.run(
        ["c++", "-std=c++20", "-O2", "-shared", "-fPIC", "-x", "c++", "-"]
        + ["-o", str(data / name), *flags],
        input=source.encode(),
        check=True,
    )


@dataclasses.dataclass(frozen=True)
class Host:
  """Gives the variables with which a process starts on a simulated host."""

  cores: int

  def __call__(self, data: pathlib.Path) -> dict[str, str]:
    return {
        "LD_PRELOAD": str(data / "cores.so"),
        "SIMULATED_CORES": str(self.cores),
        # NumPy would start a spinning thread for each core.
        "OPENBLAS_NUM_THREADS": "1",
    }


@functools.cache
def _library(data: pathlib.Path) -> Any:
  return tf.load_op_library(str(data / "work.so"))


def work(
    data: pathlib.Path, row: tf.Tensor, microseconds: Any, size: int = 1
) -> tf.Tensor:
  """Holds a core for a while.

  Args:
    data: The data directory.
    row: An int64 scalar.
    microseconds: How long the work takes.
    size: How many values the result has.

  Returns:
    `row`, or a vector that starts with it. Its other values are not written,
    so they cost no real time until they are copied.
  """
  result = _library(data).simulated_work(row, microseconds, size)
  result.set_shape([size] if size > 1 else [])
  return result
