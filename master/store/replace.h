#pragma once

#include <string>

#include "common/model/error.h"

namespace allot {

// Whole or not.
bool holds_store(const std::string& directory);

// Moves the closed store to a new folder, and returns that. What is left is refused as damaged.
Result<std::string> set_aside(const std::string& directory);

// Sets aside the closed store, if there is one, and returns where. The next store to be opened here is a new one.
Result<std::string> make_way_for_new_store(const std::string& directory);

// Moves the closed store in `from` into `directory`. Returns the new folder that has the one which was there, or
// nothing if none was. If this is cut short, what it leaves is refused as damaged, never taken for a new store.
Result<std::string> replace_store(const std::string& directory, const std::string& from);

}  // namespace allot
