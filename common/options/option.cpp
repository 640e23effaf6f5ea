#include "common/options/option.h"

#include <algorithm>
#include <iterator>

#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {

bool Option::is_called(std::string_view name) const {
  for (std::size_t begin = 0; begin < names.size();) {
    const std::size_t end = std::min(names.find(' ', begin), names.size());
    if (names.substr(begin, end - begin) == name) {
      return true;
    }
    begin = end + 1;
  }
  return false;
}

Option honoured(std::string_view names, std::string_view value, std::string_view help, Handler handler) {
  return {.names = names, .value = value, .help = help, .handler = std::move(handler)};
}

Option always(std::string_view names, std::string_view value, std::string_view help) {
  return honoured(names, value, help, [](const Given& /*given*/) { return Result<>{}; });
}

Option labelled(std::string_view names, std::string_view value, std::string_view help, std::string_view label) {
  return {.names = names, .value = value, .help = help, .disposition = Disposition::labelled, .label = label};
}

Option warned(std::string_view names, std::string_view value, std::string_view why) {
  return {.names = names, .value = value, .help = why, .disposition = Disposition::warned};
}

Option unheeded(std::string_view names, std::string_view value, std::string_view why, std::string_view label,
                std::string_view harmless) {
  Option option = warned(names, value, why);
  option.label = label;
  option.harmless = harmless;
  return option;
}

Option refused(std::string_view names, std::string_view value, std::string_view why) {
  return {.names = names, .value = value, .help = why, .disposition = Disposition::refused};
}

Options section(std::string_view title, Options options) {
  for (Option& option : options) {
    option.section = title;
  }
  return options;
}

Options operator+(Options first, Options second) {
  std::ranges::move(second, std::back_inserter(first));
  return first;
}

Handler store(std::string& target) {
  return store(target, [](std::string text) { return Result<std::string>{std::move(text)}; });
}

Handler store(std::optional<std::string>& target) {
  return store(target, [](std::string text) { return Result<std::string>{std::move(text)}; });
}

Handler append(Words& target) {
  return effect([&target](const Given& given) { extend(target, words(join(given.values, ","), ",")); });
}

Handler append(std::optional<Words>& target) {
  return [&target](const Given& given) { return append(target ? *target : target.emplace())(given); };
}

Handler push(Words& target) {
  return effect([&target](const Given& given) { target.push_back(given.value()); });
}

Result<Words> parse_names(std::string_view text) { return words(text, ", "); }

Words option_names(const Options& options) { return words(join(options, " ", &Option::names)); }

const Option* find_option(const Options& options, std::string_view name) {
  const auto found = std::ranges::find_if(options, [&](const Option& option) { return option.is_called(name); });
  return found == options.end() ? nullptr : &*found;
}

Result<> apply_options(const Options& options, std::span<const Given> given, Remarks& remarks) {
  for (const Given& use : given) {
    const Option* option = find_option(options, use.name);
    invariant(option != nullptr, "options are applied with the table that parsed them");
    switch (option->disposition) {
      case Disposition::honoured:
        if (const Result<> applied = option->handler(use); !applied) {
          Error error = applied.error().within(use.place());
          error.fault = Fault::usage;
          return fail(std::move(error));
        }
        break;
      case Disposition::labelled:
        break;
      case Disposition::warned:
        if (std::ranges::count(words(option->harmless), lower(use.value())) == 0) {
          remarks.warnings.push_back(fmt::format("{} has no effect: {}", use.place(), option->help));
        }
        break;
      case Disposition::refused:
        return fail("{} is not supported: {}", use.place(), option->help);
    }
    if (!option->label.empty()) {
      remarks.labels[std::string{option->label}] = use.values.empty() ? "yes" : join(use.values, " ");
    }
  }
  return {};
}

}  // namespace allot
