#include "client/dialects/gridengine/listings/rows.h"

#include <algorithm>

#include "client/dialects/gridengine/job_lists.h"
#include "common/model/sums.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {

std::string state_word(const TaskRow& row) {
  if (row.state() == State::running) {
    const char* letter = !row.is_suspended() ? "r" : row.view->run->suspended_by.empty() ? "S" : "s";
    return fmt::format("{}{}", row.view->run->id.attempt == first_attempt ? "" : "R", letter);
  }
  if (is_final(row.state())) {
    return "z";
  }
  return row.state() == State::held || row.view->obstacle == Obstacle::dependency ? "hqw" : "qw";
}

std::string tasks_text(const TaskRow& row) { return row.request().array ? task_range_text(row.indices()) : ""; }

std::string queue_instance(const TaskRow& row) {
  return row.view->run ? fmt::format("{}@{}", row.queue(), row.view->run->placement.front().node) : "";
}

Time shown_time(const TaskRow& row) { return row.started().value_or(row.job().submitted); }

std::string line_start(const TaskRow& row) {
  return fmt::format("{:>7} {} {} {} {:<5} {}", row.job().id, shown_priority,
                     posix_batch::column(row.request().name, 10), posix_batch::column(row.job().owner.name, 12),
                     state_word(row), format_time(shown_time(row), "%m/%d/%Y %H:%M:%S"));
}

posix_batch::Fields listed_under(const JobRequest& request, const std::string& label) {
  posix_batch::Fields fields;
  for (const std::string& item : words(label_of(request, label), ",")) {
    const Given setting = posix_batch::as_setting(item);
    fields.emplace_back(setting.name, setting.values.empty() ? "TRUE" : setting.value());
  }
  return fields;
}

posix_batch::Fields hard_resources(const JobView& job) {
  const JobRequest& request = job.job.request;
  posix_batch::Fields fields = listed_under(request, "gridengine.hard");
  const bool typed = !fields.empty();
  // The time limit may be the site's, or have been changed since.
  std::erase_if(fields, [](const auto& field) { return field.first == "h_rt"; });
  if (job.time_limit) {
    fields.emplace(fields.begin(), "h_rt", std::to_string(whole_seconds(*job.time_limit)));
  }
  const Totals totals = totals_of(request.demand);
  if (!typed && totals.memory) {
    fields.emplace_back("h_vmem", format_size({(totals.memory->value - 1) / totals.cpus.value + 1}));
  }
  if (!typed && totals.gpus) {
    fields.emplace_back("gpu", format_gpus(totals.gpus));
  }
  return fields;
}

std::string parallel_environment(const JobRequest& request) {
  const Totals totals = totals_of(request.demand);
  const bool one_node = totals.tasks == 1 || totals.nodes == 1U;
  return label_of(request, "gridengine.pe", totals.cpus == Cpus{1} ? "" : one_node ? "smp" : "mpi");
}

std::string slot_range(const JobRequest& request) {
  return label_of(request, "gridengine.slots", std::to_string(totals_of(request.demand).cpus.value));
}

std::string predecessors_text(const JobRequest& request) {
  return join(request.dependencies, ",", [](const Dependency& dependency) {
    return join(dependency.any_of, ",", [](const Condition& one) { return fmt::format("{}", one.job.id); });
  });
}

std::string architecture_of(const NodeView& node) {
  const auto found = node.attributes.find("arch");
  if (found == node.attributes.end()) {
    return "-";
  }
  return "lx-" + (found->second == "x86_64"    ? "amd64"
                  : found->second == "aarch64" ? "arm64"
                                               : printable(found->second));
}

std::string state_letters(const NodeView& node) {
  switch (node.state) {
    case NodeState::down:
    case NodeState::expected:
      return "au";
    case NodeState::asleep:
      return "u";
    case NodeState::draining:
    case NodeState::drained:
      return "d";
    case NodeState::maintenance:
      return "D";
    default:
      return "";
  }
}

std::string slots_text(const NodeView& node) {
  return fmt::format("0/{}/{}", held_on(node).cpus.value, node.hardware.cpus.value);
}

posix_batch::Fields values_of(const NodeView& node, const Words& wanted) {
  posix_batch::Fields values{
      {"hl:arch", architecture_of(node)},
      {"hl:num_proc", std::to_string(node.hardware.cpus.value)},
      {"hl:mem_total", memory_text(node.hardware.memory)},
      {"hc:mem_free", memory_text(node.free.memory)},
      {"hc:h_vmem", memory_text(node.free.memory)},
      {"hc:slots", std::to_string(node.free.cpus.value)},
      {"hc:gpu", format_gpus(node.free.gpus)},
  };
  for (const auto& [name, amount] : node.free_counted) {
    values.emplace_back("hc:" + name, std::to_string(amount));
  }
  for (const std::string& feature : node.features) {
    values.emplace_back("hf:" + feature, "1");
  }
  for (const auto& [name, value] : node.attributes) {
    if (name != "arch") {
      values.emplace_back("hf:" + name, value);
    }
  }
  std::erase_if(values, [&](const auto& value) {
    return !wanted.empty() && std::ranges::count(wanted, value.first.substr(value.first.find(':') + 1)) == 0;
  });
  return values;
}

std::string memory_text(Megabytes size) {
  const auto megabytes = static_cast<double>(size.value);
  return !size               ? "0.0"
         : size.value < 1024 ? fmt::format("{:.1f}M", megabytes)
                             : fmt::format("{:.1f}G", megabytes / 1024);
}

}  // namespace allot::gridengine
