#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/model/error.h"

namespace allot {

// Has the user change `text` in $VISUAL or $EDITOR, in a file whose name ends in `suffix`, and hands the result to
// `apply`. If that or the editor fails, the file is kept and the error says where.
Result<> edit_in_editor(std::string_view text, std::string_view suffix,
                        const std::function<Result<>(const std::string& edited)>& apply);

}  // namespace allot
