#pragma once

#include "tests/fuzz/engine/fuzz.h"

namespace allot::fuzz {

Parsers byte_parsers();
Parsers master_parsers();
Parsers worker_parsers();

}  // namespace allot::fuzz
