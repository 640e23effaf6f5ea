#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/model/error.h"
#include "common/model/resources.h"
#include "common/text/units.h"

// A command's options are one table, from which come its parser, its --help and its page in the docs.
//
//   Options Sbatch::options() {
//     return {
//         honoured("-J --job-name", "NAME", "Name the job", store(job.name)),
//         honoured("-t --time", "TIME", "End it after this long", store(job.demand.time_limit, parse_slurm_time)),
//         honoured("-H --hold", "", "Submit it held", assign(job.hold, true)),
//         labelled("--comment", "TEXT", "A comment", "comment"),
//         warned("--nice", "[N]", "use --priority to order your own jobs"),
//         refused("--bb", "SPEC", "there are no burst buffers"),
//     };
//   }
namespace allot {

using Words = std::vector<std::string>;

// One use of an option.
struct Given {
  std::string name;    // the full name that was used: "--partition" for "--part"
  Words values;        // as many as the row asks for
  std::string origin;  // "job.sh:3", or a variable's name; empty on the command line
  std::string suffix;  // in Style::abbreviated_words, "jh" for "-af:jh"

  // The first, or empty.
  [[nodiscard]] std::string value() const { return values.empty() ? std::string{} : values.front(); }
  // "job.sh:3: --partition"
  [[nodiscard]] std::string place() const { return origin.empty() ? name : origin + ": " + name; }
};

using Handler = std::function<Result<>(const Given&)>;

// No option is accepted and then ignored in silence: it is one of these.
enum class Disposition { honoured, labelled, warned, refused };

struct Option {
  std::string_view names;  // "-J --job-name"
  // "" for a flag, "NAME" for one value, "ENV SLOTS" for two, "[NAME]" for an optional one, and in the word styles
  // "NAME..." for all up to the next option.
  std::string_view value;
  std::string_view help;  // if warned or refused: why, and what to do instead
  Disposition disposition = Disposition::honoured;
  Handler handler;
  std::string_view label;
  std::string_view section;
  std::string_view harmless;  // the values of a warned option that ask for what is done anyway

  [[nodiscard]] bool is_called(std::string_view name) const;
};

using Options = std::vector<Option>;

// Rows keep views of their text, so give them literals.
Option honoured(std::string_view names, std::string_view value, std::string_view help, Handler handler);
// For an option that asks for what is done anyway, or that the command looks for itself.
Option always(std::string_view names, std::string_view value, std::string_view help);
// Kept with the job under `label`; a flag is kept as "yes". Only for an option that asks for nothing more.
Option labelled(std::string_view names, std::string_view value, std::string_view help, std::string_view label);
Option warned(std::string_view names, std::string_view value, std::string_view why);
// Kept under `label` too. `harmless` has blanks between its values, which draw no warning.
Option unheeded(std::string_view names, std::string_view value, std::string_view why, std::string_view label,
                std::string_view harmless = {});
Option refused(std::string_view names, std::string_view value, std::string_view why);

// Gives rows a heading in --help.
Options section(std::string_view title, Options options);
Options operator+(Options first, Options second);

// The usual handlers. Each keeps a reference to its target.

Handler store(std::string& target);
Handler store(std::optional<std::string>& target);
// Adds the items of a list with commas.
Handler append(Words& target);
Handler append(std::optional<Words>& target);
// Adds the value whole.
Handler push(Words& target);

// `parse` takes text and gives a Result.
template <class Target, class Parse>
Handler store(Target& target, Parse parse) {
  return [&target, parse](const Given& given) -> Result<> {
    auto parsed = parse(given.value());
    if (!parsed) {
      return fail(std::move(parsed).error());
    }
    target = std::move(*parsed);
    return {};
  };
}

// For a function that cannot fail.
template <class Function>
Handler effect(Function function) {
  return [function = std::move(function)](const Given& given) { return function(given), Result<>{}; };
}

// Gives the value to a member function that gives a Result.
template <class Object, class Method>
Handler call(Object& object, Method method) {
  return [&object, method](const Given& given) { return (object.*method)(given.value()); };
}

template <class Target>
Handler store_count(Target& target, std::uint32_t least = 0) {
  return store(target, [least](std::string_view text) { return parse_count(text, least); });
}

template <class Target, class Value>
Handler assign(Target& target, Value value) {
  return effect([&target, value = std::move(value)](const Given& /*given*/) { target = value; });
}

// With commas or blanks between.
Result<Words> parse_names(std::string_view text);

// What applying options leaves besides its handlers' work.
struct Remarks {
  Labels labels;
  Words warnings;
};

const Option* find_option(const Options& options, std::string_view name);
Words option_names(const Options& options);

// In order, so the last use wins. An error is led by its place, and a handler's is Fault::usage.
Result<> apply_options(const Options& options, std::span<const Given> given, Remarks& remarks);

}  // namespace allot
