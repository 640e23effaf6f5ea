#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>

#include "client/dialects/dialect.h"
#include "client/options/request_options.h"

// How `allot submit` and the gateway read a script that may be in any dialect. A null dialect is allot's own.
namespace allot {

Result<Translation> native_translation(Program program, Words arguments, std::string default_name);

// The one that is named, or else the one that the script is in.
Result<const Dialect*> choose_dialect(const Script& script, const std::optional<std::string>& name);
// It warns of other dialects' directives, and leaves the #ALLOT lines to the caller.
Result<Translation> translate_in_dialect(const Dialect* dialect, const Script& script, Words arguments);

// Lets allot's own options override what each job asks for, the later ones last. `table` is bound to `request`.
Result<> apply_native_options(Translation& translation, const Dialect* dialect, RequestOptions& request,
                              const Options& table, std::initializer_list<std::span<const Given>> sources,
                              Remarks& remarks);

}  // namespace allot
