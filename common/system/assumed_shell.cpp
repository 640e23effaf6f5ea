#include "common/system/assumed_shell.h"

#include <cstdlib>
#include <utility>

namespace allot {
namespace {

thread_local const AssumedShell* assumed_shell = nullptr;

}  // namespace

AssumedShell::AssumedShell(Owner of, std::string in_directory, std::vector<std::string> with_environment)
    : owner(std::move(of)), directory(std::move(in_directory)), environment(std::move(with_environment)) {
  assumed_shell = this;
}

AssumedShell::~AssumedShell() { assumed_shell = nullptr; }

const AssumedShell* AssumedShell::present() { return assumed_shell; }

const char* find_in_environment(const char* name) {
  if (assumed_shell == nullptr) {
    return std::getenv(name);
  }
  const std::string lead = std::string{name} + '=';
  for (const std::string& assignment : assumed_shell->environment) {
    if (assignment.starts_with(lead)) {
      return assignment.c_str() + lead.size();
    }
  }
  return nullptr;
}

}  // namespace allot
