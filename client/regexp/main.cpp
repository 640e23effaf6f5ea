// A module, loaded at the first regexp(), because loading RE2 would cost every command more than its work does.
#include <re2/re2.h>

#include "client/regexp/regexp.h"

namespace allot::htcondor {

// Other users' attributes are evaluated too. RE2's time is bounded by pattern times subject; regcomp's is not.
int allot_regexp_matches(const char* pattern, std::size_t pattern_size, const char* subject, std::size_t subject_size,
                         bool ignore_case) {
  RE2::Options options{RE2::Latin1};
  options.set_log_errors(false);
  options.set_max_mem(64 * longest_regexp);
  options.set_case_sensitive(!ignore_case);
  const RE2 compiled{re2::StringPiece{pattern, pattern_size}, options};
  return compiled.ok() ? static_cast<int>(RE2::PartialMatch({subject, subject_size}, compiled)) : -1;
}

}  // namespace allot::htcondor
