// SPDX-License-Identifier: Apache-2.0
// A device for kernels that must stay on the thread that calls them.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_ONE_THREAD_DEVICE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_ONE_THREAD_DEVICE_H_

namespace Eigen {
struct ThreadPoolDevice;
}  // namespace Eigen

namespace tensorflow {
namespace vectorized {

// A Fourier transform shares its work among all threads of its device's pool,
// however few the device may use. This one's pool is the calling thread.
const Eigen::ThreadPoolDevice* OneThreadDevice();

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_ONE_THREAD_DEVICE_H_
