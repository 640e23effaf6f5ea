#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/model/launch.h"
#include "common/options/option.h"

namespace allot::htcondor {

// How a proc is to be run. All the text may have placeholders.
struct Invocation {
  std::string executable;  // absolute, or else on PATH
  Words arguments;
  std::string input = "/dev/null";
  std::string output = "/dev/null";
  std::string error = "/dev/null";
  bool on_every_node = false;
  bool copies_executable = false;
  std::optional<std::uint32_t> restart_code;  // with which it exits after saving its state

  bool in_scratch = false;
  Words inputs;
  std::optional<Words> outputs;  // none: whatever is new
  Labels remaps;
  std::string destination;  // a URL, for all the outputs
  bool keeps_paths = false;

  // Whether transfers would put any file elsewhere than a job that runs in `directory` has it.
  [[nodiscard]] bool moves_files(const std::string& directory) const;
  [[nodiscard]] bool has_urls() const;
  // Sets the program, its streams and its files. Only what cannot simply be executed goes through starter_script.
  void apply_to(Launch& launch) const;
};

// The script of a cluster. It runs the commands that its job brings.
extern const std::string_view starter_script;

}  // namespace allot::htcondor
