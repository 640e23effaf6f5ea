#pragma once

#include <cstdint>
#include <string>

#include "common/model/job.h"

// The cluster, users and jobs that every benchmark uses.
namespace allot::bench {

inline constexpr Time first_day{std::chrono::days{22'000}};
inline constexpr std::uint32_t shape_count = 1000;

// Nodes n1, n2 and so on, of 128 cpus and 512G.
std::string site_text(std::size_t nodes);
User user_number(std::size_t number);

// One task of 1, 2, 4 or 8 cpus, or 16 of one cpu on any nodes. Each of these has 200 sizes of memory, up to 8G a cpu,
// and a limit of 1 to 12 hours if `timed`.
JobRequest request_of_shape(std::uint32_t shape, bool timed);
// Tasks of one cpu, from 1 up.
JobRequest array_of(std::size_t tasks);
JobRequest after(After kind, JobId job, JobRequest request = {});

}  // namespace allot::bench
