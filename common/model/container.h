#pragma once

#include <string>
#include <vector>

namespace allot {

// A file or folder of the node, as a container sees it.
struct Mount {
  std::string from;  // if relative, to the job's directory
  std::string to;    // empty: at the same path
  bool read_only = false;

  bool operator==(const Mount&) const = default;
};

struct Container {
  // A URL such as docker://NAME, or a path, which ends in a slash if it is a folder's. If relative, to the job's
  // directory. Empty, in a step: the job's, whose mounts it adds to.
  std::string image;
  std::vector<Mount> mounts;
  std::string directory;      // where its processes start; empty: where they would on the host
  bool without_home = false;  // else the owner's home is mounted
  bool entrypoint = false;    // the job's arguments are for the image's own program

  // Any runtime can run the others.
  [[nodiscard]] bool needs_apptainer() const {
    return !image.empty() && !image.ends_with('/') && !image.starts_with("docker://");
  }
  bool operator==(const Container&) const = default;
};

}  // namespace allot
