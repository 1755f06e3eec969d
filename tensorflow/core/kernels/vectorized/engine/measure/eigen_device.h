// SPDX-License-Identifier: Apache-2.0
// Makes Eigen's devices, for files that do not include its tensors.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_EIGEN_DEVICE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_EIGEN_DEVICE_H_

#include <memory>

namespace Eigen {
struct ThreadPoolDevice;
class ThreadPoolInterface;
}  // namespace Eigen

namespace tensorflow {
namespace vectorized {

// A device that divides work as `like` does, and hands it to `pool`.
std::shared_ptr<Eigen::ThreadPoolDevice> DeviceOnPool(
    const Eigen::ThreadPoolDevice& like, Eigen::ThreadPoolInterface* pool);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_MEASURE_EIGEN_DEVICE_H_
