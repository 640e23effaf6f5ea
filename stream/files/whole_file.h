#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/system/fd.h"
#include "common/system/files.h"
#include "stream/files/messages.h"

namespace allot::stream {

// An open folder, beneath which no name can lead elsewhere.
class Folder {
 public:
  // The path is the owner's own, and may have links in it. What is missing is made.
  static Result<Folder> make(const std::string& path);
  // The same for a name from anywhere. It is refused if it is absolute, or has .. or a link in it.
  [[nodiscard]] Result<Folder> make_beneath(std::string_view name, std::uint32_t mode = 0777) const;

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  Folder(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  Fd fd_;
  std::string path_;  // for errors
};

// A file that has its name only once it is whole. Unlike an AtomicFile it follows no link, and on most file systems
// leaves nothing even if this process is killed.
class WholeFile {
 public:
  // `name` is as for Folder::make_beneath().
  static Result<WholeFile> create(const Folder& root, std::string_view name);
  WholeFile(WholeFile&&) noexcept = default;
  WholeFile& operator=(WholeFile&&) = delete;
  ~WholeFile();

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Folder& folder() const { return folder_; }

  // Keeps pace with the disk, so that no sync has much to wait for, the master's least of all.
  Result<> write(std::string_view bytes);
  // With the mode and the time of `like`. Nothing is synced.
  Result<> publish(const Entry& like);

 private:
  WholeFile(Folder folder, std::string name);

  Folder folder_;
  std::string name_;
  std::string path_;
  std::string working_name_;
  Fd file_;  // until it is published
  bool has_working_name_ = false;
  off_t size_ = 0;
  off_t queued_ = 0;  // for the disk
};

}  // namespace allot::stream
