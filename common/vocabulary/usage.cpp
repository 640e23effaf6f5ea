#include "common/vocabulary/usage.h"

namespace allot {
namespace {

void add_usage(Usage& sum, const Usage& other, int sign) {
  sum.carried_in += sign * other.carried_in;
  sum.started += sign * other.started;
  sum.first_attempts += sign * other.first_attempts;
  sum.waited_seconds += sign * other.waited_seconds;
  sum.run_time += sign * other.run_time;
  sum.cpu_seconds += sign * other.cpu_seconds;
  sum.gpu_seconds += sign * other.gpu_seconds;
  sum.memory_seconds += sign * other.memory_seconds;
  sum.used_cpu_seconds += sign * other.used_cpu_seconds;
  sum.used_gpu_seconds += sign * other.used_gpu_seconds;
  sum.used_memory_seconds += sign * other.used_memory_seconds;
}

}  // namespace

Usage& Usage::operator+=(const Usage& other) {
  add_usage(*this, other, 1);
  return *this;
}

Usage Usage::operator-() const {
  Usage opposite;
  add_usage(opposite, *this, -1);
  return opposite;
}

}  // namespace allot
