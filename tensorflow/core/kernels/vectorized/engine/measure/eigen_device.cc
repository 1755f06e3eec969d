// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/measure/eigen_device.h"

#include <memory>

#include "unsupported/Eigen/CXX11/Tensor"

namespace tensorflow {
namespace vectorized {

std::shared_ptr<Eigen::ThreadPoolDevice> DeviceOnPool(
    const Eigen::ThreadPoolDevice& like, Eigen::ThreadPoolInterface* pool) {
  return std::make_shared<Eigen::ThreadPoolDevice>(pool, like.numThreads(),
                                                   like.allocator());
}

}  // namespace vectorized
}  // namespace tensorflow
