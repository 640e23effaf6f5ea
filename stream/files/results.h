#pragma once

#include <string>
#include <vector>

#include "stream/files/messages.h"
#include "stream/files/run_files.h"

namespace allot::stream {

// What a run that has ended is to give back.
struct Results {
  struct File {
    PutResult put;
    std::string path;  // on this node
    std::string url;   // if it goes there, and not to the submit host
  };

  std::vector<File> files;
  std::vector<std::string> unmatched;  // globs
  std::vector<std::string> missing;    // of those that are required
  std::vector<std::string> skipped;    // each a sentence
  std::optional<Error> failure;        // there may be more than `files`
  bool leaves_new_files = false;       // if a glob is unmatched

  static Results of(const RunFiles& run, bool limited);
};

}  // namespace allot::stream
