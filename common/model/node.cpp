#include "common/model/node.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

bool names_model(std::string_view name, std::string_view model) {
  const auto ends_word = [&](std::size_t at) {
    return at >= model.size() || std::isalnum(static_cast<unsigned char>(model[at])) == 0;
  };
  for (std::size_t at = 0; !name.empty() && at + name.size() <= model.size(); ++at) {
    if ((at == 0 || ends_word(at - 1)) && ends_word(at + name.size()) &&
        equal_ignoring_case(model.substr(at, name.size()), name)) {
      return true;
    }
  }
  return name.empty();
}

std::string_view name_of(NodeState state) {
  switch (state) {
    case NodeState::idle:
      return "idle";
    case NodeState::mixed:
      return "mixed";
    case NodeState::full:
      return "full";
    case NodeState::draining:
      return "draining";
    case NodeState::drained:
      return "drained";
    case NodeState::maintenance:
      return "maintenance";
    case NodeState::down:
      return "down";
    case NodeState::expected:
      return "expected";
    case NodeState::asleep:
      return "asleep";
  }
  std::unreachable();
}

bool Window::covers(std::string_view node) const { return allows(nodes, node); }

std::string Window::extent() const {
  std::vector<std::string> amounts;
  if (amount.gpus) {
    amounts.push_back(counted(amount.gpus.value / one_gpu.value, "GPU"));
  }
  if (amount.cpus) {
    amounts.push_back(counted(amount.cpus.value, "cpu"));
  }
  const std::string where = nodes.empty() ? "all nodes" : compress_hosts(nodes);
  return amounts.empty() ? where : fmt::format("{} on {}", join(amounts, " and "), where);
}

void Window::move_a_week_on() {
  const Duration length = end - start;
  start = a_week_after(start);
  end = start + length;
}

std::optional<Time> first_overlap(Window a, Window b) {
  constexpr int most_weeks = 520;
  for (int week = 0; week < most_weeks; ++week) {
    if (are_at_once(a, b)) {
      return std::max(a.start, b.start);
    }
    Window& earlier = a.end <= b.start ? a : b;
    if (!earlier.weekly) {
      break;
    }
    earlier.move_a_week_on();
  }
  return std::nullopt;
}

std::string Window::notice() const {
  const std::string where = extent();
  const std::string what = is_booking()
                               ? printable(fmt::format("{} {} of {} for {}", weekly ? "Weekly booking" : "Booking",
                                                       name, where, join(users, ", ")))
                               : "Maintenance of " + where;
  return fmt::format("{} from {} until {}{}{}", what, format_time(start, "%Y-%m-%d %H:%M"),
                     format_time(end, "%Y-%m-%d %H:%M %Z"), reason.empty() ? "" : ": ", printable(reason));
}

std::string_view Hardware::missing_runtime(Capabilities needs) const {
  if (needs.covers({Capability::apptainer_images}) && std::ranges::count(container_runtimes, "apptainer") == 0) {
    return "Apptainer";
  }
  return needs.covers({Capability::containers}) && container_runtimes.empty() ? "Apptainer or Podman" : "";
}

}  // namespace allot
