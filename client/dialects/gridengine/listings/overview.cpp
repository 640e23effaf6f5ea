#include "client/dialects/gridengine/listings/overview.h"

#include "client/dialects/gridengine/listings/rows.h"
#include "client/output/console.h"
#include "client/output/xml.h"
#include "common/model/sums.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::gridengine {
namespace {

void print_requests(const TaskRow& row) {
  const auto line = [](std::string_view title, std::string_view value) {
    print_line("       {:<17} {}", title, printable(value));
  };
  const auto lines = [&](std::string_view title, const posix_batch::Fields& resources) {
    for (const auto& [name, value] : resources) {
      line(std::exchange(title, ""), fmt::format("{}={} (0.000000)", name, value));
    }
    if (resources.empty()) {
      line(title, "");
    }
  };
  line("Full jobname:", row.request().name);
  if (row.view->run) {
    line("Master Queue:", queue_instance(row));
  }
  if (const std::string environment = parallel_environment(row.request()); !environment.empty()) {
    line("Requested PE:", fmt::format("{} {}", environment, slot_range(row.request())));
    if (row.view->run) {
      line("Granted PE:", fmt::format("{} {}", environment, row.resources().cpus.value));
    }
  }
  lines("Hard Resources:", hard_resources(*row.listed));
  lines("Soft Resources:", listed_under(row.request(), "gridengine.soft"));
  if (!row.request().dependencies.empty()) {
    line("Predecessor Jobs:", predecessors_text(row.request()));
  }
}

// `middle` is what lies between the time and the tasks.
void print_job(const OverviewStyle& style, const TaskRow& row, std::string_view middle) {
  const std::string tasks = tasks_text(row);
  print_line("{} {} {}", line_start(row), middle, tasks.empty() ? "       " : tasks);
  if (style.requests) {
    print_requests(row);
  }
}

void print_job_by_node(const OverviewStyle& style, const TaskRow& row) {
  if (!row.view->run) {
    print_job(style, row, fmt::format("{:37}", ""));
    return;
  }
  print_job(style, row, fmt::format("{:<30} MASTER", queue_instance(row)));
  std::int64_t master = 1;
  for (const Allotment& allotment : row.view->run->placement) {
    for (std::int64_t slot = std::exchange(master, 0); slot < allotment.resources.cpus.value; ++slot) {
      print_line("{:66}{:<30} SLAVE  {}", "", fmt::format("{}@{}", row.queue(), allotment.node), tasks_text(row));
    }
  }
}

void print_header(const OverviewStyle& style) {
  const std::string header = fmt::format(
      "job-ID  prior   name       user         state submit/start at     queue                          {} ja-task-ID ",
      style.each_node ? "master" : "slots");
  print_line("{}\n{}", header, std::string(header.size() - 1, '-'));
}

void print_instance(const OverviewStyle& style, const QueueInstance& instance) {
  const NodeView& node = *instance.node;
  print_line("{:-<81}\n{:<30} BIP   {:<14} -NA-     {:<13} {}", "", instance.name, slots_text(node),
             architecture_of(node), state_letters(node));
  if (style.reasons && !node.reason.empty()) {
    print_line("\t{}", printable(node.reason));
  }
  for (const auto& [name, value] : style.values ? values_of(node, *style.values) : posix_batch::Fields{}) {
    print_line("\t{}={}", printable(name), printable(value));
  }
}

void write_requests(XmlWriter& xml, const TaskRow& row) {
  xml.element("full_job_name", row.request().name);
  if (const std::string environment = parallel_environment(row.request()); !environment.empty()) {
    xml.element("requested_pe", slot_range(row.request()), {{"name", environment}});
    if (row.view->run) {
      xml.element("granted_pe", std::to_string(row.resources().cpus.value), {{"name", environment}});
    }
  }
  for (const auto& [name, value] : hard_resources(*row.listed)) {
    xml.element("hard_request", value, {{"name", name}, {"resource_contribution", "0.000000"}});
  }
  for (const auto& [name, value] : listed_under(row.request(), "gridengine.soft")) {
    xml.element("soft_request", value, {{"name", name}});
  }
  for (const std::string& queue : row.request().demand.queues) {
    xml.element("hard_req_queue", queue);
  }
  for (const std::string& id : words(predecessors_text(row.request()), ",")) {
    xml.element("predecessor_jobs", id);
  }
}

void write_job(XmlWriter& xml, const OverviewStyle& style, const TaskRow& row, Cpus slots, bool with_queue) {
  const bool running = row.state() == State::running;
  xml.open("job_list", {{"state", running ? "running" : is_final(row.state()) ? "zombie" : "pending"}});
  xml.element("JB_job_number", fmt::format("{}", row.job().id));
  xml.element("JAT_prio", shown_priority);
  xml.element("JB_name", row.request().name);
  xml.element("JB_owner", row.job().owner.name);
  xml.element("state", state_word(row));
  xml.element(row.started() ? "JAT_start_time" : "JB_submission_time",
              format_time(shown_time(row), "%Y-%m-%dT%H:%M:%S"));
  if (with_queue) {
    xml.element("queue_name", queue_instance(row));
  }
  xml.element("slots", std::to_string(slots.value));
  if (row.request().array) {
    xml.element("tasks", tasks_text(row));
  }
  if (style.requests) {
    write_requests(xml, row);
  }
  xml.close();
}

void open_instance(XmlWriter& xml, const OverviewStyle& style, const QueueInstance& instance) {
  const NodeView& node = *instance.node;
  xml.open("Queue-List");
  xml.element("name", instance.name);
  xml.element("qtype", "BIP");
  xml.element("slots_used", std::to_string(held_on(node).cpus.value));
  xml.element("slots_resv", "0");
  xml.element("slots_total", std::to_string(node.hardware.cpus.value));
  xml.element("arch", architecture_of(node));
  if (const std::string state = state_letters(node); !state.empty()) {
    xml.element("state", state);
  }
  if (style.reasons && !node.reason.empty()) {
    xml.element("message", node.reason);
  }
  for (const auto& [name, value] : style.values ? values_of(node, *style.values) : posix_batch::Fields{}) {
    xml.element("resource", value, {{"name", name.substr(3)}, {"type", name.substr(0, 2)}});
  }
}

}  // namespace

Overview::Overview(OverviewStyle style, std::optional<std::vector<QueueInstance>> instances)
    : style_(std::move(style)), instances_(std::move(instances)), filled_((instances_ ? instances_->size() : 1) + 2) {
  for (std::size_t at = 0; instances_ && at < instances_->size(); ++at) {
    sections_.emplace((*instances_)[at].name, at);
  }
}

void Overview::put(std::size_t section, Place place, const std::function<void()>& print_it) {
  text_.add(text_printed_by(print_it), key_of_number(static_cast<std::int64_t>(section)) + std::to_underlying(place));
}

void Overview::add(const TaskRow& row) {
  if (row.state() != State::running) {
    add_job(is_final(row.state()) ? finished_section() : waiting_section(), row, row.resources().cpus);
  } else if (!instances_) {
    add_job(0, row, row.resources().cpus);
  } else {
    for (const Allotment& allotment : row.placement()) {
      if (const auto found = sections_.find(row.queue() + '@' + allotment.node); found != sections_.end()) {
        add_job(found->second, row, allotment.resources.cpus);
      }
    }
  }
}

void Overview::add_job(std::size_t section, const TaskRow& row, Cpus slots) {
  filled_[section] = true;
  put(section, Place::body, [&] {
    if (style_.xml) {
      XmlWriter xml{std::size_t{instances_ && section < waiting_section() ? 3U : 2U}, "  "};
      write_job(xml, style_, row, slots, !instances_);
    } else if (instances_) {
      print_job(style_, row, fmt::format("{:>5}", slots.value));
    } else if (style_.each_node) {
      print_job_by_node(style_, row);
    } else {
      print_job(style_, row, fmt::format("{:<30} {:>5}", queue_instance(row), slots.value));
    }
  });
}

void Overview::add_instances(XmlWriter* xml) {
  bool titled = false;
  for (std::size_t at = 0; instances_ && at < instances_->size(); ++at) {
    const QueueInstance& instance = (*instances_)[at];
    if (style_.hide_empty && !filled_[at]) {
      continue;
    }
    if (xml != nullptr) {
      put(at, Place::heading, [&] { open_instance(*xml, style_, instance); });
      put(at, Place::footer, [&] { xml->close(); });
      continue;
    }
    if (!std::exchange(titled, true)) {
      print_line("queuename                      qtype resv/used/tot. load_avg arch          states");
    }
    put(at, Place::heading, [&] { print_instance(style_, instance); });
  }
}

void Overview::print() {
  if (style_.xml) {
    XmlWriter xml{"job_info", "  "};
    xml.open("queue_info");
    add_instances(&xml);
    put(waiting_section(), Place::heading, [&] {
      xml.close();
      xml.open("job_info");
    });
    text_.print();
    xml.close();
    xml.close();
    return;
  }
  add_instances(nullptr);
  if (!instances_ && text_.size() > 0) {
    print_header(style_);
  } else if (filled_[waiting_section()] || filled_[finished_section()]) {
    put(waiting_section(), Place::heading, [] {
      print_line("\n{0:#<76}\n - PENDING JOBS - PENDING JOBS - PENDING JOBS - PENDING JOBS - PENDING JOBS\n{0:#<76}",
                 "");
    });
  }
  text_.print();
}

}  // namespace allot::gridengine
