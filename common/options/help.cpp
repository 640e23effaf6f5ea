#include "common/options/help.h"

#include <algorithm>

#include "common/text/strings.h"

namespace allot {
namespace {

constexpr std::size_t help_width = 100;
constexpr std::size_t help_indent = 30;

// `lead`, then `text` in lines that begin at column `indent`.
std::string hanging(std::string lead, std::string_view text, std::size_t indent) {
  std::string done;
  std::string line = std::move(lead);
  if (!line.empty() && line.size() + 2 > indent) {
    done = std::exchange(line, "") + '\n';
  }
  for (const std::string& word : words(text)) {
    if (line.size() > indent && line.size() + 1 + word.size() > help_width) {
      done += std::exchange(line, "") + '\n';
    }
    line.resize(line.size() > indent ? line.size() + 1 : indent, ' ');
    line += word;
  }
  return line.empty() ? done : done + line + '\n';
}

std::string names_only(const Options& options, Disposition disposition, const std::string& heading) {
  Words names;
  for (const Option& option : options) {
    if (option.disposition == disposition) {
      names.emplace_back(option.names);
    }
  }
  return names.empty() ? "" : heading + hanging("", join(names, " "), 2);
}

}  // namespace

std::string spelling(const Option& option) {
  const std::string names = join(words(option.names), ", ");
  return option.value.empty() ? names : fmt::format("{} {}", names, option.value);
}

std::string long_name(const Option& option) {
  const Words names = words(option.names);
  const auto found = std::ranges::find_if(names, [](const std::string& name) { return name.starts_with("--"); });
  return found == names.end() ? names.front() : *found;
}

std::string meaning(const Option& option) {
  switch (option.disposition) {
    case Disposition::labelled:
      return fmt::format("{} (only kept with the job)", option.help);
    case Disposition::warned:
      return fmt::format("Draws a warning: {}", option.help);
    case Disposition::refused:
      return fmt::format("Refused: {}", option.help);
    default:
      return std::string{option.help};
  }
}

std::string synopsis(std::string_view title, const Usage& usage) {
  return std::string{trim(fmt::format("{}{} {}", title, usage.options.empty() ? "" : " [OPTIONS]", usage.operands))};
}

std::string help_text(std::string_view title, std::string_view summary, const Usage& usage, Painter painter) {
  const auto paint = [&](std::string_view text, Emphasis emphasis) {
    return painter == nullptr ? std::string{text} : painter(text, emphasis);
  };
  const auto heading = [&](std::string_view text) {
    return fmt::format("\n{}\n", paint(fmt::format("{}:", text), Emphasis::heading));
  };
  std::string text = fmt::format("{} {}\n\n", paint("Usage:", Emphasis::heading), synopsis(title, usage));
  text += hanging("", fmt::format("{}. {}", summary, usage.description), 0);
  std::string_view current;
  for (const Option& option : usage.options) {
    if (option.disposition == Disposition::warned || option.disposition == Disposition::refused) {
      continue;
    }
    if (const std::string_view wanted = option.section.empty() ? "Options" : option.section; wanted != current) {
      current = wanted;
      text += heading(current);
    }
    text += hanging("  " + spelling(option), meaning(option), help_indent);
  }
  text += names_only(usage.options, Disposition::warned, heading("Accepted with a warning"));
  text += names_only(usage.options, Disposition::refused, heading("Not supported"));
  text += usage.examples.empty() ? "" : heading("Examples");
  for (const Example& example : usage.examples) {
    text += example.meaning.empty() ? "" : paint(fmt::format("  # {}", example.meaning), Emphasis::comment) + '\n';
    text += fmt::format("  {}\n", example.command);
  }
  return text;
}

std::string brief_usage(std::string_view title, const Usage& usage) {
  Words items;
  for (const Option& option : usage.options) {
    if (option.disposition == Disposition::honoured) {
      items.push_back(fmt::format("[{}{}{}]", long_name(option), option.value.empty() ? "" : "=", option.value));
    }
  }
  const std::string lead = fmt::format("Usage: {}", title);
  return hanging(lead, join(items, " "), lead.size() + 2) + hanging("", usage.operands, lead.size() + 2);
}

std::string help_markdown(std::string_view title, std::string_view summary, const Usage& usage) {
  std::string text = fmt::format("## {}\n\n`{}`\n\n", title, synopsis(title, usage));
  text += hanging("", fmt::format("{}. {}", summary, usage.description), 0);
  text += usage.options.empty() ? "" : "\n| Option | Meaning |\n|---|---|\n";
  for (const Option& option : usage.options) {
    text += fmt::format("| `{}` | {} |\n", backslashed(spelling(option), "|"), backslashed(meaning(option), "|*<"));
  }
  return text;
}

std::optional<int> read_program_arguments(std::string_view title, std::string_view summary, Usage usage,
                                          std::span<const std::string> arguments) {
  bool wants_version = false;
  usage.options.push_back(honoured("--version", "", "Print the version", assign(wants_version, true)));
  const auto line = read_arguments(title, usage, arguments);
  if (!line) {
    fmt::print(stderr, "{}: {}\n", title, printable(line.error().line()));
    return 2;
  }
  if (!line->wants_help && !wants_version) {
    return std::nullopt;
  }
  fmt::print("{}", line->wants_help ? help_text(title, summary, usage) : fmt::format("{} {}\n", title, ALLOT_VERSION));
  return 0;
}

}  // namespace allot
