#include "stream/files/tree.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/fd.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "stream/files/progress.h"

namespace allot::stream {
namespace {

std::string real_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored).string() + "/";
}

Result<std::vector<std::string>> names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator at{folder, error}; !error && at != std::filesystem::directory_iterator{};
       at.increment(error)) {
    names.push_back(at->path().filename());
  }
  if (error) {
    return fail_errno("read", printable(folder), error.value());
  }
  std::ranges::sort(names);
  return names;
}

class Walker {
 public:
  Walker(const TreeWalk& walk, std::string root) : walk_(walk), root_(std::move(root)) {}

  Result<> take(const std::string& name, const struct stat& status) {
    if (!TRY(walk_.visit(entry_of(name, status))) || !S_ISDIR(status.st_mode)) {
      return {};
    }
    above_.push_back(status);
    for (const std::string& child : TRY(names_in(beneath(root_, name)))) {
      TRY(examine(beneath(name, child)));
    }
    above_.pop_back();
    return {};
  }

 private:
  Result<> examine(const std::string& name) {
    const std::string path = beneath(root_, name);
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) {
      if (errno != ENOENT && errno != ELOOP && errno != EACCES) {
        return fail_errno("read", path);
      }
      const int code = errno;
      if (::lstat(path.c_str(), &status) != 0 && code == EACCES) {
        return fail_errno("read", path);
      }
      walk_.skip(name, "is a link that leads nowhere");
    } else if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
      walk_.skip(name, "is a pipe, a socket or a device");
    } else if (std::ranges::any_of(above_, [&](const struct stat& one) { return is_same_file(one, status); })) {
      walk_.skip(name, "is a link to a folder that holds it");
    } else if (walk_.stays_inside && S_ISDIR(status.st_mode) && !real_path(path).starts_with(real_path(root_))) {
      walk_.skip(name, "is a link to a folder elsewhere");
    } else {
      return take(name, status);
    }
    return {};
  }

  const TreeWalk& walk_;
  std::string root_;
  std::vector<struct stat> above_;
};

}  // namespace

Result<> TreeWalk::from(const std::string& path) const {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    const int code = errno;
    Error error = fail_errno("read", printable(path), code).error();
    error.fault = code == ENOENT ? Fault::not_found : Fault::refused;
    return fail(std::move(error));
  }
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
    return fail("{} is neither a file nor a folder", printable(path));
  }
  return Walker{*this, path}.take("", status);
}

Entry entry_of(std::string name, const struct stat& status) {
  const bool is_folder = S_ISDIR(status.st_mode);
  return {.name = std::move(name),
          .is_folder = is_folder,
          .mode = status.st_mode & 0777U,
          .size = is_folder ? 0 : static_cast<std::uint64_t>(status.st_size),
          .modified = modification_time(status)};
}

std::string beneath(std::string_view folder, std::string_view name) {
  return fmt::format("{}{}{}", folder, folder.empty() || name.empty() || folder.ends_with('/') ? "" : "/", name);
}

std::vector<std::string> components_of(std::string_view path) {
  std::vector<std::string> parts = words(path, "/");
  std::erase(parts, ".");
  return parts;
}

Result<> Volume::add(const Entry& entry) {
  if (entry.size > limits::transfer_bytes - bytes_) {
    return fail("{} are larger than the limit of {}", what_, format_bytes(limits::transfer_bytes));
  }
  if (files_ == limits::transfer_files) {
    return fail("{} are more than the limit of {} files and folders", what_, limits::transfer_files);
  }
  bytes_ += entry.size;
  ++files_;
  return {};
}

PathGlob::Match PathGlob::match(std::string_view path) const {
  std::set<std::size_t> reached{0};  // how many of the parts have matched, in each way that they can
  const auto is_whole = [&] {
    for (const std::size_t at : reached) {
      if (at < parts_.size() && parts_[at] == "**") {
        reached.insert(at + 1);
      }
    }
    return reached.contains(parts_.size());
  };
  for (const std::string& name : components_of(path)) {
    if (is_whole()) {
      return Match::whole;
    }
    std::set<std::size_t> next;
    for (const std::size_t at : reached) {
      if (parts_[at] == name || ::fnmatch(parts_[at].c_str(), name.c_str(), FNM_PERIOD) == 0) {
        next.insert(parts_[at] == "**" ? at : at + 1);
      }
    }
    reached = std::move(next);
  }
  return is_whole() ? Match::whole : reached.empty() ? Match::none : Match::beneath;
}

}  // namespace allot::stream
