#pragma once

#include "client/options/command.h"

namespace allot {

// `allot complete WORD...`, which the scripts in packaging/completions call with what has been typed after "allot".
// It prints what the last word may become, as lines of "WORD<tab>MEANING", or exits with 1 if that is a file's name.
CommandEntry complete_command();

}  // namespace allot
