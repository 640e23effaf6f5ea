#include "common/options/parser.h"

#include <algorithm>

#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot {
namespace {

struct Arity {
  std::size_t least = 0;
  std::size_t most = 0;
};

// "[N]" is optional, and "[TYPE:]N[%M]" is not.
bool is_bracketed(std::string_view value) {
  int depth = 0;
  const auto* closing = std::ranges::find_if(value, [&](char letter) {
    depth += static_cast<int>(letter == '[') - static_cast<int>(letter == ']');
    return depth == 0;
  });
  return value.starts_with('[') && closing + 1 == value.end();
}

Arity arity_of(const Option& option, Style style) {
  Arity arity;
  for (const std::string& value : words(option.value)) {
    arity.least += is_bracketed(value) ? 0 : 1;
    arity.most += 1;
    if (style != Style::getopt && (value.ends_with("...") || value.ends_with("...]")) && !value.contains(',')) {
      arity.most = std::string::npos;
    }
  }
  return arity;
}

bool looks_like_option(std::string_view word) { return word.size() > 1 && word.starts_with('-'); }

class OptionParser {
 public:
  OptionParser(const Options& options, Syntax syntax, std::span<const std::string> arguments, std::string_view origin)
      : options_(options), syntax_(syntax), rest_(arguments), origin_(origin) {}

  Result<CommandLine> parse() {
    while (!rest_.empty() && !line_.wants_help && syntax_.style != Style::operands_only) {
      const std::string& word = take();
      if (word == "--") {
        line_.after_dashes = line_.operands.empty();
        break;
      }
      if (looks_like_option(word)) {
        TRY(read_option(word));
        continue;
      }
      line_.operands.push_back(word);
      if (syntax_.stops_at_operand) {
        break;
      }
    }
    line_.operands.insert(line_.operands.end(), rest_.begin(), rest_.end());
    return std::move(line_);
  }

 private:
  const std::string& take() { return std::exchange(rest_, rest_.subspan(1)).front(); }

  Result<> read_option(const std::string& word) {
    if (find_option(options_, word) != nullptr) {
      return add(word, std::nullopt);
    }
    if (origin_.empty() && (word == "--help" || word == "-help" || word == "-h")) {
      line_.wants_help = true;
      return {};
    }
    if (syntax_.style == Style::words) {
      return has_attached_value(word) ? add(word.substr(0, 2), word.substr(2)) : unknown(word);
    }
    if (syntax_.style == Style::abbreviated_words) {
      const std::size_t colon = std::min(word.find(':'), word.size());
      const std::size_t spare_dashes = word.starts_with("--") ? 1 : 0;
      TRY(add(TRY(complete(word.substr(spare_dashes, colon - spare_dashes))), std::nullopt));
      line_.given.back().suffix = word.substr(std::min(colon + 1, word.size()));
      return {};
    }
    if (!word.starts_with("--")) {
      return read_cluster(word);
    }
    const std::size_t equals = word.find('=');
    return add(TRY(complete(word.substr(0, equals))),
               equals == std::string::npos ? std::nullopt : std::optional{word.substr(equals + 1)});
  }

  // "-n4" and "-Jname" have; "-walltime" is a misspelt word, and not -w with a value.
  [[nodiscard]] bool has_attached_value(const std::string& word) const {
    const Option* option = find_option(options_, word.substr(0, 2));
    const auto is_small = [](char letter) { return letter >= 'a' && letter <= 'z'; };
    return option != nullptr && arity_of(*option, syntax_.style).least == 1 &&
           (!is_small(word[1]) || !is_small(word[2]));
  }

  Result<> read_cluster(const std::string& word) {
    for (std::size_t at = 1; at < word.size(); ++at) {
      const std::string name{'-', word[at]};
      const Option* option = find_option(options_, name);
      if (option == nullptr) {
        return unknown(word.substr(0, word.find('=')));
      }
      if (!option->value.empty() && at + 1 < word.size()) {
        return add(name, word.substr(at + 1));
      }
      TRY(add(name, std::nullopt));
    }
    return {};
  }

  // The full name that `start` stands for. Several names of one option are no ambiguity.
  [[nodiscard]] Result<std::string> complete(const std::string& start) const {
    if (find_option(options_, start) != nullptr) {
      return start;
    }
    const auto folded = [&](const std::string& name) { return syntax_.style == Style::getopt ? name : lower(name); };
    const std::string wanted = folded(start);
    Words matches;
    for (const Option& option : options_) {
      const Words names = words(option.names);
      if (const auto same = std::ranges::find(names, wanted, folded); same != names.end()) {
        return *same;
      }
      const auto longer =
          std::ranges::find_if(names, [&](const auto& name) { return folded(name).starts_with(wanted); });
      if (longer != names.end()) {
        matches.push_back(*longer);
      }
    }
    if (matches.empty() || start.ends_with('-')) {
      return unknown(start);
    }
    if (matches.size() > 1) {
      return fail(
          {.cause = fmt::format("option '{}' is ambiguous", start), .remedy = "write " + join(matches, " or ")});
    }
    return matches.front();
  }

  Result<> add(const std::string& name, std::optional<std::string> attached) {
    const Option& option = *find_option(options_, name);
    const Arity arity = arity_of(option, syntax_.style);
    Given given{.name = name, .origin = std::string{origin_}};
    if (attached && arity.most == 0) {
      return fail("option '{}' takes no value", name);
    }
    if (attached) {
      given.values.push_back(std::move(*attached));
    }
    while (given.values.size() < arity.least) {
      if (rest_.empty()) {
        return fail({.cause = fmt::format("option '{}' needs a value", name),
                     .remedy = fmt::format("write {} {}", name, option.value)});
      }
      given.values.push_back(take());
    }
    while (syntax_.style != Style::getopt && given.values.size() < arity.most && !rest_.empty() &&
           !looks_like_option(rest_.front())) {
      given.values.push_back(take());
    }
    line_.given.push_back(std::move(given));
    return {};
  }

  [[nodiscard]] std::unexpected<Error> unknown(const std::string& name) const {
    Words known = option_names(options_);
    std::erase_if(known, [](const std::string& other) { return other.size() <= 2; });
    return fail("unknown option '{}'{}", name, name.size() > 2 ? did_you_mean(name, known) : "");
  }

  const Options& options_;
  Syntax syntax_;
  std::span<const std::string> rest_;
  std::string_view origin_;
  CommandLine line_;
};

}  // namespace

const Given* CommandLine::find(std::string_view names) const {
  const Option wanted{.names = names};
  const auto found =
      std::find_if(given.rbegin(), given.rend(), [&](const Given& use) { return wanted.is_called(use.name); });
  return found == given.rend() ? nullptr : &*found;
}

Result<CommandLine> parse_command_line(const Options& options, Syntax syntax, std::span<const std::string> arguments,
                                       std::string_view origin) {
  Result<CommandLine> line = OptionParser{options, syntax, arguments, origin}.parse();
  if (!line) {
    line.error().fault = Fault::usage;
    return fail(origin.empty() ? line.error() : line.error().within(origin));
  }
  return line;
}

}  // namespace allot
