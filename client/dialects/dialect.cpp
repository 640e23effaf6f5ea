#include "client/dialects/dialect.h"

#include <algorithm>
#include <set>
#include <utility>

#include "client/library/context.h"
#include "client/output/console.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"
#include "common/vocabulary/try.h"

namespace allot {
namespace {

void offer_commands(const Dialect& dialect, Context& context) {
  const std::string folder = commands_folder(dialect);
  const std::string plain_path = parent_of(sibling_program("allot")) + ":/usr/local/bin:/usr/bin:/bin";
  const std::string path = find_variable(context, "PATH").value_or(plain_path);
  if (const Words entries = split(path, ':'); std::ranges::find(entries, folder) == entries.end()) {
    set_variable(context, "PATH", folder + ":" + path);
  }
  if (dialect.environment != nullptr) {
    for (const auto& [name, value] : dialect.environment(folder)) {
      set_variable(context, name, value);
    }
  }
}

// The text in `sh -c TEXT`.
std::string_view inline_script(const Words& command) {
  const bool has_one = command.size() >= 3 && command[0].ends_with("sh") && command[1].ends_with('c');
  return has_one ? command[2] : std::string_view{};
}

}  // namespace

Result<const Dialect*> find_dialect(std::string_view name) {
  Words names;
  for (const Dialect* dialect : all_dialects()) {
    if (equal_ignoring_case(dialect->name, name)) {
      return dialect;
    }
    names.emplace_back(dialect->name);
  }
  return bad_usage(fmt::format("there is no dialect '{}'{}", name, did_you_mean(name, names)),
                   "choose from " + join(names, ", "));
}

const Dialect* recognise_dialect(const Script& script) {
  const Dialect* best = nullptr;
  std::size_t most = 0;
  for (const Dialect* dialect : all_dialects()) {
    if (dialect->recognises != nullptr && dialect->recognises(script)) {
      return dialect;
    }
    if (const std::size_t count = dialect->directives ? count_directives(script, *dialect->directives) : 0;
        count > most) {
      best = dialect;
      most = count;
    }
  }
  return best;
}

Submission complete_translation(const Dialect* dialect, Translation translation) {
  std::ranges::for_each(translation.warnings, warn);
  Payload& payload = translation.submission.payload;
  const std::string loaded = find_variable(payload.context, "LOADEDMODULES").value_or("");
  const Words script_modules = modules_of(loaded, payload.script);
  for (JobRequest& job : translation.submission.jobs) {
    if (job.name.empty()) {
      job.name = translation.default_name;
    }
    const bool is_command = job.launch.program == Program::command;
    const Words found = is_command ? modules_of(loaded, inline_script(job.launch.arguments)) : script_modules;
    std::set<std::string> modules{found.begin(), found.end()};
    modules.insert(job.demand.modules.begin(), job.demand.modules.end());
    job.demand.modules.assign(modules.begin(), modules.end());
    if (dialect != nullptr) {
      job.labels["dialect"] = dialect->name;
    }
  }
  if (dialect != nullptr) {
    offer_commands(*dialect, payload.context);
  }
  return std::move(translation.submission);
}

Result<api::Submitted> submit_translation(Client& client, const Dialect* dialect, Translation translation,
                                          bool check_only) {
  api::Submitted submitted = TRY(client.submit(complete_translation(dialect, std::move(translation)), check_only));
  std::ranges::for_each(submitted.warnings, warn);
  return submitted;
}

std::string pattern_from_percents(std::string_view text, std::span<const PercentCode> codes) {
  std::string pattern;
  for (std::size_t percent = text.find('%'); percent != std::string_view::npos; percent = text.find('%')) {
    pattern += pattern_literal(text.substr(0, percent));
    text.remove_prefix(percent + 1);
    const std::string_view width = text.substr(0, text.find_first_not_of("0123456789"));
    const char letter = width.size() < text.size() ? text[width.size()] : '\0';
    const auto code = std::ranges::find(codes, letter, &PercentCode::letter);
    if (code == codes.end()) {
      pattern += '%';
      text.remove_prefix(text.starts_with('%') ? 1 : 0);
      continue;
    }
    pattern += code->pattern;
    if (!width.empty() && pattern.ends_with('}')) {
      pattern.insert(pattern.size() - 1, fmt::format(":{}", width));
    }
    text.remove_prefix(width.size() + 1);
  }
  return pattern + pattern_literal(text);
}

}  // namespace allot
