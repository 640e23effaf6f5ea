#include "common/text/program_name.h"

#include <algorithm>

namespace allot {
namespace {

constexpr std::string_view ends_a_command_word = " \t\r\n;&|<>()";
// After one of these, only a shell can tell where the word ends.
constexpr std::string_view shell_quoting = "'\"\\`#{";

}  // namespace

std::string job_name_for(std::string_view command) {
  constexpr std::size_t longest = 255;
  while (true) {
    command.remove_prefix(std::min(command.find_first_not_of(" \t\r\n;"), command.size()));
    const std::string_view word = command.substr(0, command.find_first_of(ends_a_command_word));
    command.remove_prefix(word.size());
    if (word.find_first_of(shell_quoting) != std::string_view::npos || command.starts_with('(')) {
      return "command";
    }
    if (!word.substr(0, word.find('/')).contains('=')) {  // else it sets a variable
      const std::string_view name = word.substr(word.rfind('/') + 1, longest);
      return name.empty() ? "command" : std::string{name};
    }
  }
}

std::string without_arguments(std::string_view program) {
  const std::size_t end = program.find_first_of(" \t\r\n=");
  return end == std::string_view::npos ? std::string{program} : std::string{program.substr(0, end + 1)} + "...";
}

}  // namespace allot
