#include "client/library/script.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <span>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot {
namespace {

bool is_binary_byte(unsigned char byte) { return byte < ' ' && byte != '\x1b' && (byte < '\a' || byte > '\r'); }

// Where the line begins that holds the first byte which text never has.
std::size_t text_length(std::string_view script) {
  if (!script.contains('\0')) {
    return script.size();
  }
  const auto binary = static_cast<std::size_t>(std::ranges::find_if(script, is_binary_byte) - script.begin());
  const std::size_t line_end = script.rfind('\n', binary);
  return line_end == std::string_view::npos ? 0 : line_end + 1;
}

Result<> refuse_utf16(std::string_view text, std::string_view name) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return fail(
        {.cause = fmt::format("{} is saved as UTF-16, which no shell reads", name), .remedy = "save it as UTF-8"});
  }
  return {};
}

Result<> check_is_text(const Script& script) {
  TRY(refuse_utf16(script.text, script.name));
  if (trim(script.text).empty()) {
    return fail("the script {} is empty", script.path.empty() ? "on standard input" : script.name);
  }
  if (text_length(script.text) == 0) {
    return fail({.cause = fmt::format("{} is a binary file, not a script", script.name),
                 .remedy = fmt::format("to run a program: allot submit -- {}", shell_quoted(script.name))});
  }
  return {};
}

// A job uses every module that it loads at some point. Only those that it inherits can be gone before it does anything.
class ModuleUse {
 public:
  explicit ModuleUse(std::string_view loaded) : inherited_(words(loaded, ":")) {}

  void run(std::span<const std::string> command) {
    const auto program =
        std::ranges::find_if(command, [](const auto& word) { return word == "module" || word == "ml"; });
    if (program == command.end() || !std::all_of(command.begin(), program, leads_a_command)) {
      return;
    }
    std::vector<std::string> operands;
    std::copy_if(program + 1, command.end(), std::back_inserter(operands), [&](const std::string& word) {
      return !word.starts_with(*program == "ml" ? "--" : "-") && word.find_first_of("<>$") == std::string::npos;
    });
    if (!operands.empty() && !apply_verb(operands.front(), std::span{operands}.subspan(1)) && *program == "ml") {
      for (const std::string& module : operands) {
        module.starts_with('-') ? unload(module.substr(1)) : load(module);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> all() const {
    std::set<std::string> modules = loaded_;
    modules.insert(inherited_.begin(), inherited_.end());
    return {modules.begin(), modules.end()};
  }

 private:
  static bool leads_a_command(const std::string& word) { return is_among(word, "then else do if {"); }
  static bool is_among(const std::string& word, std::string_view choices) {
    const std::vector<std::string> list = words(choices);
    return std::ranges::find(list, word) != list.end();
  }

  bool apply_verb(const std::string& verb, std::span<const std::string> modules) {
    if (is_among(verb, "load add try-load try-add")) {
      std::ranges::for_each(modules, [&](const std::string& module) { load(module); });
    } else if (is_among(verb, "unload rm del")) {
      std::ranges::for_each(modules, [&](const std::string& module) { unload(module); });
    } else if (is_among(verb, "swap switch sw") && !modules.empty()) {
      unload(modules.front());
      load(modules.back());
    } else if (is_among(verb, "purge reset")) {
      inherited_.clear();
    } else {
      return is_among(verb, "list avail av spider show help whatis keyword use unuse save restore");
    }
    return true;
  }

  // Loading one version of a module replaces any other.
  void load(const std::string& module) {
    if (const std::size_t slash = module.rfind('/'); slash != std::string::npos) {
      unload(module.substr(0, slash));
    }
    loaded_.insert(module);
  }

  void unload(const std::string& module) {
    std::erase_if(inherited_,
                  [&](const std::string& other) { return other == module || other.starts_with(module + "/"); });
  }

  std::vector<std::string> inherited_;
  std::set<std::string> loaded_;
};

}  // namespace

std::string normalise_script(std::string text) {
  if (text.starts_with("\xef\xbb\xbf")) {
    text.erase(0, 3);
  }
  // Lines that end in a bare CR would otherwise be one long comment. A final LF may have been added since.
  if (!text.contains('\0') && text.find('\n') >= text.size() - 1 && text.find('\r') < text.find("\r\n")) {
    std::ranges::replace(text, '\r', '\n');
  }
  const std::size_t length = text_length(text);
  // An archive may find its data by offset, so it is left alone unless its first line shows that it could not run.
  const bool intact_archive = length < text.size() && text.find("\r\n") + 1 != text.find('\n');
  if (intact_archive || !text.contains('\r')) {
    return text;
  }
  std::string clean;
  clean.reserve(text.size());
  for (std::size_t at = 0; at < length; ++at) {
    if (text[at] != '\r' || (at + 1 < length && text[at + 1] != '\n')) {
      clean += text[at];
    }
  }
  return clean.append(text, length);
}

Result<Script> read_script(const std::string& path) {
  Script script{.name = "stdin"};
  if (path == "-") {
    script.text = TRY(read_all(STDIN_FILENO, "the script on standard input", limits::script_bytes));
  } else {
    script.name = path;
    script.text = TRY(read_file(path, limits::script_bytes));
    script.path = path_from(TRY(current_directory()), path);
  }
  script.text = normalise_script(std::move(script.text));
  TRY(check_is_text(script));
  return script;
}

Result<std::vector<std::string>> read_commands(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const std::string text =
      TRY(path == "-" ? read_all(STDIN_FILENO, name, limits::message_bytes) : read_file(path, limits::message_bytes));
  TRY(refuse_utf16(text, name));
  std::vector<std::string> commands;
  std::size_t number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    const std::string_view command = trim(line);
    if (command.contains('\0') || command.contains('\r')) {
      return fail({.cause = fmt::format("line {} of {} holds a {}", number, name,
                                        command.contains('\0') ? "NUL byte" : "carriage return"),
                   .remedy = "save it as UTF-8 text, with lines that end in LF or CRLF"});
    }
    if (command.empty() || command.starts_with('#')) {
      continue;
    }
    if (commands.size() == limits::jobs_per_submission) {
      return fail({.cause = fmt::format("{} has more than the limit of {} commands", name, limits::jobs_per_submission),
                   .remedy = "split it, or use --array"});
    }
    commands.emplace_back(command);
  }
  if (commands.empty()) {
    return fail("{} has no commands", name);
  }
  return commands;
}

std::vector<std::string> modules_of(std::string_view loaded_modules, std::string_view script) {
  ModuleUse use{loaded_modules};
  std::string pending;
  for (const std::string_view line : lines_of(script.substr(0, text_length(script)))) {
    pending += line.substr(0, line.find('#'));
    if (pending.ends_with('\\')) {
      pending.back() = ' ';
      continue;
    }
    if (pending.contains("module") || pending.contains("ml")) {
      for (const std::string& command : words(pending, ";&|()")) {
        use.run(words(command, " \t\"'"));
      }
    }
    pending.clear();
  }
  return use.all();
}

}  // namespace allot
