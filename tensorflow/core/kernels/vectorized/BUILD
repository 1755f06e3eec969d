# SPDX-License-Identifier: Apache-2.0

load("//tensorflow:vectorized.bzl", "vec_kernel_library")

package(default_visibility = ["//visibility:public"])

vec_kernel_library(
    name = "kernels",
    deps = [
        "//tensorflow/core/kernels/vectorized/engine",
        "//tensorflow/core/kernels/vectorized/example:parse_example_op",
        "//tensorflow/core/kernels/vectorized/example_writer:serialize_example_op",
        "//tensorflow/core/kernels/vectorized/map_rows:map_rows_op",
        "//tensorflow/core/kernels/vectorized/map_rows:map_rows_xla_op",
        "//tensorflow/core/kernels/vectorized/rows:adjust_batch_dataset_op",
        "//tensorflow/core/kernels/vectorized/rows:row_filter_dataset_op",
        "//tensorflow/core/kernels/vectorized/tensor_proto:parse_tensor_op",
        "//tensorflow/core/kernels/vectorized/tensor_proto:serialize_tensor_op",
        "//tensorflow/core/kernels/vectorized/tfrecord:tf_record_dataset_op",
        "//tensorflow/core/kernels/vectorized/tfrecord/indexed:index_tfrecord_op",
        "//tensorflow/core/kernels/vectorized/tfrecord/indexed:indexed_dataset",
    ],
)
