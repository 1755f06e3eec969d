# SPDX-License-Identifier: Apache-2.0
workspace(name = "tensorflow_vec")

load("//third_party/tensorflow:repo.bzl", "tensorflow_wheel")

tensorflow_wheel(name = "tensorflow_wheel")
