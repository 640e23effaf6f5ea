#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/time.h"
#include "common/system/fd.h"

namespace allot {

Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600);
bool path_exists(const std::string& path);
Time modification_time(const struct stat& status);
inline bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
// Whether the path surely no longer leads to this open file: it was removed, moved or replaced.
bool has_left(const Fd& file, const std::string& path);
// Such as NFS, where other hosts may have the same files open, and may not see our locks.
bool is_on_network_file_system(const std::string& path);

// Refuses more than `limit` bytes without reading on. A missing file is Fault::not_found.
Result<std::string> read_file(const std::string& path, std::size_t limit = 64U << 20U);
Result<std::string> read_all(int fd, std::string_view name, std::size_t limit = 64U << 20U);
Result<> write_all(int fd, std::string_view bytes);

enum class Survive { crash, power_cut };

// Readers see the old contents or the new, never part of either.
Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode, Survive survive = Survive::crash);

// Missing parents get 0755. A directory that exists keeps its mode.
Result<> make_directories(const std::string& path, mode_t mode);
// A new directory, for its owner alone, whose path is `prefix` and six random letters.
Result<std::string> make_unique_directory(const std::string& prefix);
// Sorted names; none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);

std::string parent_of(std::string_view path);
std::string base_name(std::string_view path);
// `path` itself if it is absolute.
std::string path_from(std::string_view directory, std::string_view path);
// Its absolute path: on PATH, or else in one of `more_folders`, which are written as PATH is.
std::optional<std::string> find_program(std::string_view name, std::string_view more_folders = {});
// As the shell spells it, where $PWD is right.
Result<std::string> current_directory();

}  // namespace allot
