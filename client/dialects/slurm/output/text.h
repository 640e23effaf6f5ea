#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/model/resources.h"
#include "common/model/time.h"

// Values as Slurm prints them.
namespace allot::slurm {

// "4:05", "1:04:05", "2-01:04:05"
std::string short_span(Duration span);
// "00:04:05", "2-01:04:05"
std::string full_span(Duration span);
// "04:05.250" below an hour.
std::string precise_span(Duration span);
// "2027-01-05T08:00:00", or as SLURM_TIME_FORMAT says.
std::string stamp(std::optional<Time> time, std::string_view absent = "Unknown");

// "1500M", "2.50G": the largest unit that is exact, unless one of KMGTP is given.
std::string size_text(Megabytes size, char unit = 0);
// "gpu:a100:2"
std::string gres_text(std::string_view model, Gpus gpus);
// "matlab:2,ansys:1"
std::string counts_text(const Counts& counts);
// To go on a list of TRES: ",license/matlab=2", without those that are zero.
std::string counted_tres(std::string_view type, const Counts& counts);
// ",gres/gpu=2,gres/fpga=1"
std::string gres_tres(Gpus gpus, const Counts& others);

inline std::string or_else(std::string text, std::string_view absent) {
  return text.empty() ? text.append(absent) : text;
}
inline std::string or_null(std::string text) { return or_else(std::move(text), "(null)"); }

}  // namespace allot::slurm
