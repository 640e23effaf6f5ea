#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "stream/files/host_link.h"

namespace allot::stream {

// The contents that this user's jobs have been sent on this node, by hash. Any number of processes may share it.
class ContentCache {
 public:
  using Sizes = std::map<std::string, std::uint64_t>;  // by hash

  explicit ContentCache(const std::string& user_cache) : path_(user_cache + "/files") {}

  // Gets those that it lacks. One that another process is getting is waited for, and a part from before is continued.
  Result<> obtain(const Sizes& wanted, HostLink& host, Progress& progress) const;
  // Removes those that have not been used for a week, and younger ones too if so much does not fit.
  Result<> make_room(std::uint64_t bytes) const;
  [[nodiscard]] std::string content(const std::string& hash) const { return path_ + "/" + hash; }

 private:
  [[nodiscard]] bool use(const std::string& hash, std::uint64_t size) const;
  Result<> obtain_group(std::span<const ReadContent> group, HostLink& host, Progress& progress) const;
  Result<> receive(const ReadContent& wanted, Wire& wire, Progress& progress) const;
  void remove_unused_for(Duration span) const;

  std::string path_;
};

}  // namespace allot::stream
