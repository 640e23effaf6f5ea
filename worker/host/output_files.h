#pragma once

#include <string>
#include <vector>

#include "common/model/time.h"
#include "common/system/fd.h"

// For a process that has become the job's owner. Each of these can block, and none allocates.
namespace allot::worker {

// A file's contents are to be removed if it was last written within these times.
struct StaleTimes {
  Time from = Time::min();
  Time until = Time::max();
};

struct FileAppend {
  std::string path;  // absolute
  std::string text;
};

enum class MissingDirectory { make, fail };

// As a shell's >> would. It sets errno if it fails.
Fd open_output(const std::string& path, MissingDirectory missing, int more_flags = 0);

// Whether it holds something, and is one of these files under whatever name.
bool holds_an_input(int file, const std::vector<std::string>& inputs);

// Of any number of processes that ask for it, on any nodes, only the first empties it. False, with errno, on failure.
bool empty_if_stale(int file, StaleTimes stale);

void append_notes(const std::vector<FileAppend>& notes, const std::vector<std::string>& inputs,
                  MissingDirectory missing, int more_flags = 0);

}  // namespace allot::worker
