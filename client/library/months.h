#pragma once

#include <cstdint>
#include <string>

#include "common/model/error.h"
#include "common/model/time.h"

// Calendar months, in local time.
namespace allot {

struct Month {
  std::int32_t number = 0;  // from January 1900

  static Month of(Time time);

  [[nodiscard]] Time start() const;
  [[nodiscard]] Time end() const { return Month{number + 1}.start(); }
  // "2027-01"
  [[nodiscard]] std::string text() const;
};

// "Europe/Berlin", or else as the C library abbreviates it. It fails if TZ names no zone. Only the first call
// reads files.
const Result<std::string>& time_zone_name();

}  // namespace allot
