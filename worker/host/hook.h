#pragma once

#include <string>

#include "common/model/resources.h"
#include "common/system/process.h"

namespace allot::worker {

inline constexpr std::string_view plain_path = "/usr/local/bin:/usr/bin:/bin";

// One of the site's shell commands, running as our own user. Its process group is killed if it is dropped early.
class Hook {
 public:
  // `title` leads its failures: "the prolog".
  static Result<Hook> start(std::string title, const std::string& command, const Labels& variables);

  [[nodiscard]] Process& process() { return process_; }
  // Why it failed, with the last line that it printed. Empty for status 0.
  [[nodiscard]] std::string failure(int status) const;
  [[nodiscard]] std::string overdue(Duration timeout) const;

 private:
  Hook(std::string title, Fd output, Process process)
      : title_(std::move(title)), output_(std::move(output)), process_(std::move(process)) {}
  [[nodiscard]] std::string last_line() const;

  std::string title_;
  Fd output_;
  Process process_;
};

}  // namespace allot::worker
