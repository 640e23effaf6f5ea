#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "common/system/process.h"
#include "worker/protocol/container.h"

namespace allot::worker {

// An image as this node has it.
struct LocalImage {
  std::string path;                      // of a file or a folder
  std::vector<std::string> environment;  // beyond what its own scripts set
  std::vector<std::string> entrypoint;   // the program, with the arguments that it always gets
  std::vector<std::string> command;      // and those that it gets if it is given none
};

// Apptainer or Podman, run as the job's owner. Apart from what is fetched, it writes only to the container's state.
class Runtime {
 public:
  static Result<std::unique_ptr<Runtime>> of(const ContainerOrder& order, const ContainerFiles& files);

  Runtime(const ContainerOrder& order, const ContainerFiles& files);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  // Fills an empty folder.
  virtual Result<> fetch(const std::string& url, const std::string& folder) = 0;
  // Of a folder that was filled that way.
  [[nodiscard]] virtual Result<LocalImage> fetched(const std::string& folder) const = 0;
  // The command line that runs `command` in a new container.
  virtual Result<std::vector<std::string>> command_for(const LocalImage& image, std::vector<Mount> mounts,
                                                       const std::vector<std::string>& command) = 0;
  // Once its processes are gone, removes what the worker could not.
  virtual Result<> clean_up() = 0;

  // What it says on stderr is kept for last_words().
  Result<Process> start(std::vector<std::string> arguments, int input, int output);
  // To its end. It gives what was printed.
  Result<std::string> run(std::vector<std::string> arguments, int input = -1);
  [[nodiscard]] Error last_words() const;

 protected:
  void set_variable(const std::string& name, const std::string& value);

  [[nodiscard]] const ContainerOrder& order() const { return order_; }
  [[nodiscard]] const std::string& state() const { return state_; }
  // Past any link, so that its helpers are there too.
  [[nodiscard]] std::string program_folder() const;

 private:
  const ContainerOrder& order_;
  std::string state_;
  std::vector<std::string> environment_;
};

std::unique_ptr<Runtime> make_apptainer(const ContainerOrder& order, const ContainerFiles& files);
Result<std::unique_ptr<Runtime>> make_podman(const ContainerOrder& order, const ContainerFiles& files);

// The option that both runtimes take for it.
std::string mount_option(const Mount& mount);
// Whether `path` is somewhere beneath `folder`.
bool is_beneath(const std::string& path, const std::string& folder);

// Where a container has the host's GPU libraries.
inline constexpr std::string_view driver_libraries = "/.singularity.d/libs";
// What runs the own program of an image that Apptainer has made.
inline constexpr std::string_view runscript = "/.singularity.d/runscript";

}  // namespace allot::worker
