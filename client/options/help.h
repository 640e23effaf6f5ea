#pragma once

#include <string>
#include <string_view>

#include "client/options/command.h"

namespace allot {

std::string help_text(std::string_view title, std::string_view summary, const Usage& usage);
// A section for the docs, with a table of every option and what becomes of it.
std::string help_markdown(std::string_view title, std::string_view summary, const Usage& usage);

}  // namespace allot
