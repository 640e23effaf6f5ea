#pragma once

#include "tests/fuzz/engine/fuzz.h"

namespace allot::fuzz {

Parsers value_parsers();
Parsers file_parsers();
Parsers script_parsers();
Parsers option_parsers();
Parsers body_parsers();

}  // namespace allot::fuzz
