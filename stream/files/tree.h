#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "stream/files/messages.h"

namespace allot::stream {

// Lists a file, or a folder with all that it holds. A link counts as what it leads to.
struct TreeWalk {
  // Returns whether to go into a folder.
  std::function<Result<bool>(const Entry& entry)> visit;
  // For what cannot be copied, with why: "is a socket or a device".
  std::function<void(const std::string& name, std::string_view why)> skip;
  bool stays_inside = false;  // a link to a folder elsewhere is skipped

  // Fault::not_found if there is no such path.
  [[nodiscard]] Result<> from(const std::string& path) const;
};

Entry entry_of(std::string name, const struct stat& status);
// Either may be empty.
std::string beneath(std::string_view folder, std::string_view name);
// "." and empty components are left out.
std::vector<std::string> components_of(std::string_view path);

// Counts against the limits on one transfer.
class Volume {
 public:
  // `what` leads its error: "the results".
  explicit Volume(std::string what) : what_(std::move(what)) {}
  Result<> add(const Entry& entry);

 private:
  std::string what_;
  std::uint64_t bytes_ = 0;
  std::uint32_t files_ = 0;
};

// A shell's pattern for a path, in which ** stands for any number of folders.
class PathGlob {
 public:
  enum class Match { none, beneath, whole };  // `beneath`: something in such a folder may match

  explicit PathGlob(std::string_view pattern) : parts_(components_of(pattern)) {}
  // What is in a folder that matches does so too.
  [[nodiscard]] Match match(std::string_view path) const;

 private:
  std::vector<std::string> parts_;
};

}  // namespace allot::stream
