#include "client/options/job_refs.h"

#include "client/options/command.h"
#include "common/text/scanner.h"

namespace allot {
namespace {

// From TORQUE's or LSF's: 12.server, 12[] and 12[5]. Not from 12.5, which Grid Engine and HTCondor read differently.
std::string in_our_spelling(std::string id) {
  if (const std::size_t dot = id.find('.'); dot != std::string::npos && is_letter(id[dot + 1])) {
    id.resize(dot);
  }
  if (const std::size_t bracket = id.find('['); bracket != std::string::npos && !id.contains('_')) {
    id.substr(bracket) == "[]" ? id.erase(bracket) : id.insert(bracket, "_");
  }
  return id;
}

}  // namespace

Result<std::vector<JobRef>> parse_job_refs(std::span<const std::string> lists) {
  std::vector<JobRef> refs;
  for (const std::string& list : lists) {
    for (std::size_t begin = 0; begin <= list.size();) {
      std::size_t end = list.find_first_of(",[", begin);
      if (end != std::string::npos && list[end] == '[') {
        end = list.find(',', list.find(']', end));
      }
      end = std::min(end, list.size());
      Result<JobRef> ref = parse_job_ref(in_our_spelling(list.substr(begin, end - begin)));
      if (!ref) {
        return bad_usage(ref.error().cause, ref.error().remedy);
      }
      refs.push_back(std::move(*ref));
      begin = end + 1;
    }
  }
  return refs;
}

std::vector<StepRef> take_step_refs(std::vector<std::string>& operands) {
  std::vector<StepRef> steps;
  std::erase_if(operands, [&](const std::string& operand) {
    const std::optional<StepRef> step = parse_step_ref(operand).value_or(std::nullopt);
    return step && (steps.push_back(*step), true);
  });
  return steps;
}

Result<std::vector<JobRef>> required_job_refs(std::span<const std::string> lists) {
  if (lists.empty()) {
    return bad_usage("name a job", "`allot status` lists them");
  }
  return parse_job_refs(lists);
}

}  // namespace allot
