#pragma once

#include <string>
#include <string_view>

#include "common/options/usage.h"

namespace allot {

// "-t, --time DURATION"
std::string spelling(const Option& option);
// Its help, and what becomes of it if it is not honoured.
std::string meaning(const Option& option);
// "allot logs [OPTIONS] JOB..."
std::string synopsis(std::string_view title, const Usage& usage);

enum class Emphasis { heading, comment };
using Painter = std::string (*)(std::string_view text, Emphasis emphasis);

// What --help prints. Without a painter it is plain text.
std::string help_text(std::string_view title, std::string_view summary, const Usage& usage, Painter painter = nullptr);
// A section for the docs, with a table of every option and what becomes of it.
std::string help_markdown(std::string_view title, std::string_view summary, const Usage& usage);

}  // namespace allot
