#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "client/library/script.h"
#include "common/options/parser.h"

namespace allot {

enum class Comments { at_word_start, anywhere };

// How one scheduler reads the options in a script. In all of them quotes of both kinds group and are removed, nothing
// is expanded, and a backslash makes a quote, a blank, '#' or itself literal.
struct DirectiveRules {
  std::string_view prefix;  // "#SBATCH"; a blank, a dash or nothing must follow it
  bool may_be_indented = false;
  bool in_whole_file = false;    // else the first command ends them
  bool continues_lines = false;  // after a final backslash
  Comments comments = Comments::at_word_start;
  std::string_view separators;  // words that stand alone in a directive, and are given as an option without a name
};

struct Directive {
  std::string origin;  // "job.sh:3"
  Words words;
};

// Warns of lines that look like directives but that the rules ignore.
Result<std::vector<Directive>> scan_directives(const Script& script, const DirectiveRules& rules, Words& warnings);

// Scans and parses them. A word that is no option is an error.
Result<std::vector<Given>> read_directives(const Script& script, const DirectiveRules& rules, const Options& options,
                                           Style style, Words& warnings);

// Those that would be obeyed and begin with an option: the sign that a script was written for these rules.
std::size_t count_directives(const Script& script, const DirectiveRules& rules);

// One line, split as a directive is.
Result<Words> split_directive(std::string_view text, Comments comments = Comments::at_word_start);

}  // namespace allot
