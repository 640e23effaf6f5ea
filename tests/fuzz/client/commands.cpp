// Each dialect's scripts, and each command's options. The samples come from the dialects' cases and the option tables.

#include <nlohmann/json.hpp>

#include "client/commands/jobs/describe.h"
#include "client/dialects/dialect.h"
#include "client/program/dispatch.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "tests/fuzz/client/fuzzers.h"

namespace allot::fuzz {
namespace {

Result<> translate_with(const Dialect& dialect, std::string_view text, const CommandLine& line) {
  const Script script{.name = "job", .path = "/job", .text = normalise_script(std::string{text})};
  const Submission submission = TRY(dialect.translate(script, line)).submission;
  TRY(validate(submission));
  std::ignore = request_json(submission).text();
  return {};
}

Words scripts_of(const Dialect& dialect) {
  const std::string cases = read_file(fmt::format("tests/client/dialects/{}/cases.jsonl", dialect.name)).value();
  Words scripts;
  for (const std::string_view line : lines_of(cases)) {
    if (const auto sample = nlohmann::json::parse(line); !sample["expect"].contains("error")) {
      scripts.push_back(sample["script"]);
    }
  }
  return scripts;
}

// The first acceptable use of each option, with one word to a line.
Words uses_of(const Options& options, const std::function<bool(std::string_view)>& accepts) {
  static const Words values{"",        "\n2",   "\n1-2",    "\n4G",      "\n2h",    "\nafterok:1",
                            "\nEND",   "\ny",   "\nsmp\n2", "\nnodes=2", "\ngpu:1", "\nspan[hosts=1]",
                            "\nnum=1", "\nname"};
  Words uses{""};
  for (const Option& option : options) {
    const std::string name = words(option.names).back();
    const auto value = std::ranges::find_if(values, [&](const std::string& text) { return accepts(name + text); });
    if (value != values.end()) {
      uses.push_back(name + *value);
    }
  }
  return uses;
}

Parser options_parser(const CommandEntry& entry, const Dialect* dialect) {
  const auto accepts = parses([entry, dialect](std::string_view text) -> Result<> {
    const auto command = entry.make();
    const Usage usage = command->usage();
    const CommandLine line = TRY(parse_command_line(usage.options, usage.syntax, split(text, '\n')));
    if (dialect != nullptr && dialect->directives && entry.name == dialect->commands.front().name) {
      return translate_with(*dialect, "#!/bin/sh\ntrue\n", line);
    }
    Remarks remarks;
    return apply_options(usage.options, line.given, remarks);
  });
  return {std::string{entry.name}, accepts, uses_of(entry.make()->usage().options, accepts)};
}

bool accepts_any_script(std::string_view text) {
  const Script script{.text = normalise_script(std::string{text})};
  std::ignore = std::tuple(recognise_dialect(script), modules_of("gcc/12:openmpi", script.text));
  Words warnings;
  return scan_directives(script, {.prefix = "#ALLOT"}, warnings).has_value();
}

}  // namespace

Parsers script_parsers() {
  Parsers parsers{{"any script", accepts_any_script, {"#ALLOT --name 'a b'\nmodule load a/1; ml -gcc b\r\n"}}};
  for (const Dialect* dialect : all_dialects()) {
    parsers.push_back({std::string{dialect->name},
                       parses([dialect](std::string_view text) { return translate_with(*dialect, text, {}); }),
                       scripts_of(*dialect)});
  }
  return parsers;
}

Parsers option_parsers() {
  Parsers parsers;
  for (const CommandGroup& group : native_commands()) {
    for (const CommandEntry& entry : group.commands) {
      parsers.push_back(options_parser(entry, nullptr));
    }
  }
  for (const Dialect* dialect : all_dialects()) {
    for (const CommandEntry& entry : dialect->commands) {
      parsers.push_back(options_parser(entry, dialect));
    }
  }
  return parsers;
}

}  // namespace allot::fuzz
