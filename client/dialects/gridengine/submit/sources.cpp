// Where options come from, and which of them win.
#include <algorithm>

#include "client/dialects/gridengine/submit/request.h"
#include "client/dialects/posix_batch.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::gridengine {
namespace {

Result<std::vector<Given>> read_option_file(const std::string& path, const Options& table) {
  const std::string text = TRY(read_file(path, limits::labels_bytes));
  // Its lines are directives without the prefix.
  Script script{.name = path};
  for (const std::string_view line : lines_of(text)) {
    script.text += fmt::format("{} {}\n", directive_rules.prefix, line);
  }
  Words no_warnings;
  std::vector<Given> given = TRY(read_directives(script, directive_rules, table, Style::words, no_warnings));
  if (const auto nested = std::ranges::find(given, "-@", &Given::name); nested != given.end()) {
    return fail("{} cannot stand in a file of options", nested->place());
  }
  return given;
}

Result<std::vector<Given>> with_option_files(const std::vector<Given>& given, const Options& table) {
  std::vector<Given> all;
  for (const Given& use : given) {
    extend(all, use.name == "-@" ? TRY(read_option_file(use.value(), table)) : std::vector{use});
  }
  return all;
}

}  // namespace

std::optional<std::string> Request::Sources::last(std::string_view name) const {
  std::optional<std::string> value;
  for (const std::vector<Given>* source : {&defaults, &line}) {
    for (const Given& given : *source) {
      value = given.name == name ? given.value() : given.name == "-clear" ? std::nullopt : value;
    }
  }
  return value;
}

Result<Request::Sources> Request::sources_of(const CommandLine& line) {
  const Options table = options();
  std::vector<Given> files;
  for (const std::string& directory : {posix_batch::home_directory(), TRY(current_directory())}) {
    const std::string path = path_from(directory, ".sge_request");
    if (path_exists(path) && (files.empty() || files.front().value() != path)) {
      files.push_back({.name = "-@", .values = {path}});
    }
  }
  Sources sources;
  sources.defaults = TRY(with_option_files(files, table));
  sources.line = TRY(with_option_files(line.given, table));
  return sources;
}

Result<> Request::apply(const Sources& sources, const std::vector<Given>& directives) {
  const Options table = options();
  const std::vector<Given> from_script = TRY(with_option_files(directives, table));
  std::vector<Given> all;
  for (const std::vector<Given>* source : {&sources.defaults, &from_script, &sources.line}) {
    for (const Given& given : *source) {
      if (given.name == "-clear") {
        all.clear();
      } else if (source == &from_script && given.name == "-C") {
        return bad_usage(given.place() + " belongs on the command line");
      }
      all.push_back(given);
    }
  }
  return apply_options(table, all, remarks_);
}

}  // namespace allot::gridengine
