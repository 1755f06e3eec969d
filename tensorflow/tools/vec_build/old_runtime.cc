// SPDX-License-Identifier: Apache-2.0
// Defines, for our library alone, two symbols that the C++ standard headers use
// and that manylinux_2_27's system libraries lack.

#include <new>

#pragma GCC visibility push(hidden)

// From glibc 2.32. Zero is always right: reference counts then stay atomic.
extern "C" {
char __libc_single_threaded = 0;
}

// From GCC 11's libstdc++.
namespace std {
__attribute__((noreturn, visibility("hidden"))) void
__throw_bad_array_new_length() {
  throw bad_array_new_length();
}
}  // namespace std

#pragma GCC visibility pop
