# SPDX-License-Identifier: Apache-2.0
workspace(name = "tensorflow_vec")

load("//third_party/tensorflow:repo.bzl", "tensorflow_wheel")
load("//third_party/zlib_ng:repo.bzl", "zlib_ng")

tensorflow_wheel(name = "tensorflow_wheel")

zlib_ng(name = "zlib_ng")
