#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace allot {

// For the gateway, which reads options for a user who is elsewhere. While one lives, current_directory() and the
// functions that read the environment give its values, in its thread alone.
class AssumedShell {
 public:
  struct Owner {
    std::string name;
    std::string home;
    std::uint32_t umask = 0;
  };

  AssumedShell(Owner of, std::string in_directory, std::vector<std::string> with_environment);
  AssumedShell(const AssumedShell&) = delete;
  AssumedShell& operator=(const AssumedShell&) = delete;
  ~AssumedShell();

  // Null if this thread has none.
  static const AssumedShell* present();

  const Owner owner;
  const std::string directory;
  const std::vector<std::string> environment;  // NAME=value
};

// As std::getenv, but it heeds that.
const char* find_in_environment(const char* name);

}  // namespace allot
