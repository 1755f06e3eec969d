// SPDX-License-Identifier: Apache-2.0
// Defines, for our library alone, the symbols that it uses and that
// manylinux_2_27's system libraries lack.

#include <new>

#pragma GCC visibility push(hidden)

// From glibc 2.32. Zero is always right: reference counts then stay atomic.
extern "C" {
char __libc_single_threaded = 0;
}

// Glibc 2.29 has new versions of these. TensorFlow calls the old ones too.
extern "C" {
__attribute__((visibility("default"))) double old_exp(double x);
__attribute__((visibility("default"))) double old_log(double x);
__asm__(".symver old_exp, exp@GLIBC_2.2.5");
__asm__(".symver old_log, log@GLIBC_2.2.5");
double own_exp(double x) __asm__("exp");
double own_log(double x) __asm__("log");
double own_exp(double x) { return old_exp(x); }
double own_log(double x) { return old_log(x); }
}

// From GCC 11's libstdc++.
namespace std {
__attribute__((noreturn, visibility("hidden"))) void
__throw_bad_array_new_length() {
  throw bad_array_new_length();
}
}  // namespace std

#pragma GCC visibility pop
