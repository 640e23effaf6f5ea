#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

// Times are this thread's cpu time, so that other work on the machine changes them little.
namespace allot::bench {

using Seconds = std::chrono::duration<double>;

Seconds cpu_time_of(const std::function<void()>& work);
std::size_t heap_bytes();

// Runs `work` once an iteration, and adds the median, the 99th percentile and the worst, in microseconds.
void time_each(benchmark::State& state, const std::function<void()>& work);

// What a scenario of some size took, and what it held at its fullest.
struct Cost {
  Seconds time{};
  std::size_t bytes = 0;
};

// Registers a benchmark that runs a scenario at `size` and at ten times that, and reports the ratios.
bool growth(const std::string& name, std::size_t size, const std::function<Cost(std::size_t)>& scenario);

}  // namespace allot::bench
