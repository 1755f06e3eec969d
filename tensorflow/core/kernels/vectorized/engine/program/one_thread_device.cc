// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/one_thread_device.h"

#include <functional>

#include "unsupported/Eigen/CXX11/Tensor"

namespace tensorflow {
namespace vectorized {
namespace {

class NoPool : public Eigen::ThreadPoolInterface {
 public:
  void Schedule(std::function<void()> work) override { work(); }
  int NumThreads() const override { return 1; }
  int CurrentThreadId() const override { return -1; }
};

}  // namespace

const Eigen::ThreadPoolDevice* OneThreadDevice() {
  static const auto* const device = new Eigen::ThreadPoolDevice(new NoPool, 1);
  return device;
}

}  // namespace vectorized
}  // namespace tensorflow
