#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/model/container.h"

// What a supervisor and allot-container tell each other, through files.
//
// A runtime makes a job's container once on each node, around a shell that only waits. Each process of the job then
// joins that shell's namespaces. So it is the supervisor's child like any other, with its cgroup, descriptors, signals
// and exit status, and the ranks of an MPI program can share memory.
namespace allot::worker {

// All its paths are absolute, and its mounts have both.
struct ContainerOrder {
  Container container;
  std::vector<std::string> usual_mounts;  // each at its own path, unless it is missing or the job mounts another there
  std::string runtime;                    // the program
  std::string cache;                      // the owner's
  std::string cgroup;                     // the job's; empty: none
  bool nvidia = false;                    // the job has such cards
  bool amd = false;
};

struct ContainerReport {
  std::string failure;  // empty: it is ready
  std::string image;
  std::int32_t shell = 0;                // the process that waits in it
  std::uint64_t mount_namespace = 0;     // its number, since the process's may be used again
  std::vector<std::string> environment;  // the image's
};

inline constexpr std::size_t longest_failure = 900;
// What a process exits with that could not get in, as under other runtimes.
inline constexpr int not_entered_status = 125;
// For the entrance: where its process starts, which may be a directory that only the container has.
inline constexpr const char* start_directory_variable = "ALLOT_CONTAINER_START";
// As the descriptor of `allot-container keep`: the report, which is locked until it has been written.
inline constexpr int report_descriptor = 3;

// One container's directory, in its supervisor's workspace.
class ContainerFiles {
 public:
  explicit ContainerFiles(std::string directory) : directory_(std::move(directory)) {}

  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] std::string order() const { return directory_ + "/order"; }
  [[nodiscard]] std::string report() const { return directory_ + "/report"; }
  // A link to allot-container, which under this name runs its arguments in the container.
  [[nodiscard]] std::string entrance() const { return directory_ + "/enter"; }
  // The only place in it that the job's owner can add to.
  [[nodiscard]] std::string state() const { return directory_ + "/state"; }

 private:
  std::string directory_;
};

}  // namespace allot::worker
