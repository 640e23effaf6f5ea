#include "client/output/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "common/system/host.h"
#include "common/text/strings.h"

namespace allot {
namespace {

std::optional<std::string>& diverted_output() {
  static std::optional<std::string> text;
  return text;
}

void write_to_stderr(const std::string& line) { std::fputs((line + '\n').c_str(), stderr); }

std::string last_words;

[[noreturn]] void end_after_failed_write() {
  const int code = errno;
  if (code != EPIPE || !last_words.empty()) {
    write_to_stderr(fmt::format("{}: cannot write the output: {}{}{}", program_invocation_short_name,
                                std::strerror(code), last_words.empty() ? "" : "; ", last_words));
  }
  std::_Exit(code == EPIPE ? 128 + SIGPIPE : EXIT_FAILURE);
}

}  // namespace

void set_last_words(std::string line) { last_words = std::move(line); }

void print_text(std::string_view text) {
  if (std::optional<std::string>& diverted = diverted_output()) {
    *diverted += text;
  } else if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    end_after_failed_write();
  }
}

void flush_output() {
  if (std::fflush(stdout) != 0) {
    end_after_failed_write();
  }
}

std::string text_printed_by(const std::function<void()>& print) {
  std::optional<std::string> outer = std::exchange(diverted_output(), std::string{});
  print();
  return std::exchange(diverted_output(), std::move(outer)).value_or("");
}

void tell(std::string_view line) {
  flush_output();
  write_to_stderr(printable(line));
}

void complain(std::string_view line) { tell(fmt::format("{}: {}", program_invocation_short_name, line)); }

void warn(std::string_view line) { complain(fmt::format("warning: {}", line)); }

bool is_terminal(std::FILE* stream) {
  return ::isatty(::fileno(stream)) != 0 && environment_variable("TERM") != "dumb";
}

std::size_t terminal_width(std::FILE* stream) {
  winsize size{};
  return ::ioctl(::fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

std::string painted(std::string_view text, Colour colour) {
  static const bool takes_colour = !environment_variable("NO_COLOR") && is_terminal(stdout);
  if (colour == Colour::plain || text.empty() || !takes_colour) {
    return std::string{text};
  }
  constexpr std::array codes{0, 1, 2, 31, 32, 33, 34};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(colour)), text);
}

}  // namespace allot
