#include "master/core/effects/wording.h"

#include "common/text/strings.h"

namespace allot {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

}  // namespace

std::string_view first_bytes(std::string_view text, std::size_t most) {
  while (most > 0 && most < text.size() && continues_character(text[most])) {
    --most;
  }
  return text.substr(0, most);
}

std::string within_a_line(std::string_view text, std::size_t most) {
  const std::string shown = printable(text);
  return shown.size() <= most ? shown : fmt::format("{}...", first_bytes(shown, most));
}

std::string title_of(const Job& job) {
  return fmt::format("{} {} ({})", job.request.array ? "Array" : "Job", job.id,
                     within_a_line(job.request.name, name_bytes_in_subject));
}

std::string title_of(std::string_view task, std::string_view name) {
  return fmt::format("Job {} ({})", task, within_a_line(name, name_bytes_in_subject));
}

std::string tally_text(const Tally& tally) {
  return fmt::format("{} completed, {} failed, {} cancelled", tally.completed, tally.failed, tally.cancelled);
}

std::string_view headline_of(NoticeKind kind) {
  switch (kind) {
    case NoticeKind::yielded:
      return "yielded";
    case NoticeKind::requeued:
      return "went back to the queue";
    case NoticeKind::gpus_idle:
      return "left GPUs idle";
    case NoticeKind::ended_idle:
      return "got cancelled for idle GPUs";
    case NoticeKind::timed_out:
      return "reached the time limit";
    case NoticeKind::invalid_dependency:
      return "can never start";
    case NoticeKind::time_limit:
      return "will soon reach the time limit";
  }
  std::unreachable();
}

std::string quotation(std::string_view said) {
  constexpr std::size_t most_bytes = 400;
  return printable(join(words(said.substr(0, most_bytes)), " "));
}

}  // namespace allot
