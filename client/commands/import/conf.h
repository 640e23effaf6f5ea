#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/model/error.h"

// The syntax that slurm.conf and gres.conf share.
namespace allot::importing {

// Key=value, as it was spelt.
struct Entry {
  std::string key;
  std::string value;
  std::string place;  // "slurm.conf:12"
};

// Never empty.
using Line = std::vector<Entry>;

// A missing file is Fault::not_found.
using ReadFile = std::function<Result<std::string>(const std::string& path)>;

inline constexpr std::size_t most_conf_bytes = 4U << 20U;

// With its includes in their places. `cluster` is what %c stands for, until the file sets ClusterName.
Result<std::vector<Line>> read_conf(const std::string& path, const ReadFile& read, std::string cluster = "");

// The result, with any error led by the entry's place and key.
template <class T>
Result<T> from(const Entry& entry, Result<T> result) {
  return result ? std::move(result) : within(entry.place + ": " + entry.key, std::move(result));
}

}  // namespace allot::importing
