#pragma once

#include <span>

// The subcommands of allot-stream that move files. Each reads its order from standard input, and gives an exit code.
namespace allot::stream {

// These three are for `allot`, to which they write a FileAnswer.
int pack_command(std::span<char* const> operands);
int discard_command(std::span<char* const> operands);
int fetch_command(std::span<char* const> operands);
// For a supervisor: see worker/protocol/transfer.h.
int transfer_command(std::span<char* const> operands);

}  // namespace allot::stream
