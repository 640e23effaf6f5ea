#pragma once

#include <string>
#include <string_view>

#include "master/records/stored.h"

// What mail and posts have in common.
namespace allot {

inline constexpr std::size_t name_bytes_in_subject = 100;

// It cuts between characters only.
std::string_view first_bytes(std::string_view text, std::size_t most);
// Printable, and cut short. Mail servers refuse a line of more than 998 bytes.
std::string within_a_line(std::string_view text, std::size_t most = 900);
// "Job 12 (fit)", "Array 12 (fit)"
std::string title_of(const Job& job);
// The same for a job or task of this name.
std::string title_of(std::string_view task, std::string_view name);
// "8 completed, 1 failed, 0 cancelled"
std::string tally_text(const Tally& tally);
// To follow one job, or several.
std::string_view headline_of(NoticeKind kind);

// The beginning of what a command or a node has said, on one line.
std::string quotation(std::string_view said);

}  // namespace allot
