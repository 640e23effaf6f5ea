#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stream/files/messages.h"
#include "stream/files/run_names.h"

namespace allot::stream {

// What a run has in its owner's cache on a node: a directory, and beside that its streams and what it was sent.
class RunFiles {
 public:
  RunFiles(const std::string& user_cache, RunNames& names);

  [[nodiscard]] const std::string& cache() const { return cache_; }
  [[nodiscard]] RunNames& names() const { return names_; }
  // Where its program runs.
  [[nodiscard]] const std::string& directory() const;
  [[nodiscard]] std::string input() const;
  // Which is /dev/null, if the job says so.
  [[nodiscard]] std::string output(Stream stream) const;

  // Also removes what other runs left long ago.
  Result<> create() const;
  [[nodiscard]] bool exists() const;
  // The files that it starts with, named from its directory.
  Result<> save_sent(const Listing& sent) const;
  [[nodiscard]] Listing sent() const;
  // Writes those that are for its output. Returns whether there are others.
  bool write_notes(const std::optional<Outcome>& outcome) const;
  void remark(std::string_view line) const;
  // From now on, whatever stays here ages.
  void mark_ended() const;
  void remove() const;

 private:
  std::string cache_;
  std::string own_;
  RunNames& names_;
};

}  // namespace allot::stream
