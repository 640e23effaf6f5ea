#pragma once

#include <string>
#include <string_view>

#include "common/options/usage.h"

namespace allot {

// "-t, --time DURATION"
std::string spelling(const Option& option);
// "--job-name"
std::string long_name(const Option& option);
// Only the names of the options.
std::string brief_usage(std::string_view title, const Usage& usage);
// Its help, and what becomes of it if it is not honoured.
std::string meaning(const Option& option);
// "allot logs [OPTIONS] JOB..."
std::string synopsis(std::string_view title, const Usage& usage);

enum class Emphasis { heading, comment };
using Painter = std::string (*)(std::string_view text, Emphasis emphasis);

// What --help prints. Without a painter it is plain text.
std::string help_text(std::string_view title, std::string_view summary, const Usage& usage, Painter painter = nullptr);
// For a program that is not a command of `allot`. Applies the options, and adds --help and --version. Gives the exit
// status if that was all there was to do, or if the arguments are wrong.
std::optional<int> read_program_arguments(std::string_view title, std::string_view summary, Usage usage,
                                          std::span<const std::string> arguments);
// A section for the docs, with a table of every option and what becomes of it.
std::string help_markdown(std::string_view title, std::string_view summary, const Usage& usage);

}  // namespace allot
