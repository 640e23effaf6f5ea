#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <string>

#include "common/system/fd.h"
#include "common/system/host.h"

namespace allot::worker {

inline constexpr std::string_view node_file_name = "allot-nodes";

// A supervisor's directory in scratch, which is {run_dir} to its jobs. It belongs to the worker's user, and others
// can reach only what was put there for them. A file that the next job would get anyway is kept for it.
class Workspace {
 public:
  // Its path is written to `note` first, for whoever has to clear up after us.
  static Result<std::unique_ptr<Workspace>> create(std::string scratch, std::string note);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool usable_in(const std::string& scratch) const;

  // Each returns the path.
  Result<std::string> put(const std::string& name, std::string_view contents, const Account& owner);
  Result<std::string> make_directory(const std::string& name, const Account& owner);

  // Takes back the directory that was made last, unless there is something in it.
  bool drop_directory(const std::string& name);
  // Removes the files that have not been put since the last call.
  void drop_stale_files();

 private:
  struct File {
    std::string contents;
    struct stat status{};
    bool wanted = true;
  };

  Workspace(std::string scratch, std::string note, std::string path)
      : scratch_(std::move(scratch)), note_(std::move(note)), path_(std::move(path)) {}
  [[nodiscard]] bool intact(const std::string& name, const File& file) const;
  void note_status_of(const char* directory);
  [[nodiscard]] bool is_as_made(const char* directory) const;
  bool move(const char* from, const char* to) const;

  std::string scratch_;
  std::string note_;
  std::string path_;
  Fd directory_;
  std::map<std::string, File> files_;
  // Making and removing a directory is a tenth of what an empty job costs, and on some file systems waits for the disk.
  // So one that its job never touched is put aside for the next job of the same owner.
  struct stat last_directory_{};
  bool has_spare_directory_ = false;
};

}  // namespace allot::worker
