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
void print_job(const Overview& overview, const TaskRow& row, std::string_view middle) {
  const std::string tasks = tasks_text(row);
  print_line("{} {} {}", line_start(row), middle, tasks.empty() ? "       " : tasks);
  if (overview.requests) {
    print_requests(row);
  }
}

void print_job_by_node(const Overview& overview, const TaskRow& row) {
  if (!row.view->run) {
    print_job(overview, row, fmt::format("{:37}", ""));
    return;
  }
  print_job(overview, row, fmt::format("{:<30} MASTER", queue_instance(row)));
  std::int64_t master = 1;
  for (const Allotment& allotment : row.view->run->placement) {
    for (std::int64_t slot = std::exchange(master, 0); slot < allotment.resources.cpus.value; ++slot) {
      print_line("{:66}{:<30} SLAVE  {}", "", fmt::format("{}@{}", row.queue(), allotment.node), tasks_text(row));
    }
  }
}

void print_jobs(const Overview& overview) {
  if (overview.running.empty() && overview.waiting.empty()) {
    return;
  }
  const std::string header = fmt::format(
      "job-ID  prior   name       user         state submit/start at     queue                          {} ja-task-ID ",
      overview.each_node ? "master" : "slots");
  print_line("{}\n{}", header, std::string(header.size() - 1, '-'));
  for (const std::vector<TaskRow>* rows : {&overview.running, &overview.waiting}) {
    for (const TaskRow& row : *rows) {
      if (overview.each_node) {
        print_job_by_node(overview, row);
      } else {
        print_job(overview, row, fmt::format("{:<30} {:>5}", queue_instance(row), row.resources().cpus.value));
      }
    }
  }
}

void print_instances(const Overview& overview) {
  if (!overview.instances->empty()) {
    print_line("queuename                      qtype resv/used/tot. load_avg arch          states");
  }
  for (const QueueInstance& instance : *overview.instances) {
    const NodeView& node = *instance.node;
    print_line("{:-<81}\n{:<30} BIP   {:<14} -NA-     {:<13} {}", "", instance.name, slots_text(node),
               architecture_of(node), state_letters(node));
    if (overview.reasons && !node.reason.empty()) {
      print_line("\t{}", printable(node.reason));
    }
    for (const auto& [name, value] : overview.values ? values_of(node, *overview.values) : posix_batch::Fields{}) {
      print_line("\t{}={}", printable(name), printable(value));
    }
    for (const auto& [row, allotment] : instance.tasks) {
      print_job(overview, *row, fmt::format("{:>5}", allotment->resources.cpus.value));
    }
  }
  if (!overview.waiting.empty()) {
    print_line("\n{0:#<76}\n - PENDING JOBS - PENDING JOBS - PENDING JOBS - PENDING JOBS - PENDING JOBS\n{0:#<76}", "");
  }
  for (const TaskRow& row : overview.waiting) {
    print_job(overview, row, fmt::format("{:>5}", row.resources().cpus.value));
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

void write_job(XmlWriter& xml, const Overview& overview, const TaskRow& row, Cpus slots) {
  const bool running = row.state() == State::running;
  xml.open("job_list", {{"state", running ? "running" : is_final(row.state()) ? "zombie" : "pending"}});
  xml.element("JB_job_number", fmt::format("{}", row.job().id));
  xml.element("JAT_prio", shown_priority);
  xml.element("JB_name", row.request().name);
  xml.element("JB_owner", row.job().owner.name);
  xml.element("state", state_word(row));
  xml.element(row.started() ? "JAT_start_time" : "JB_submission_time",
              format_time(shown_time(row), "%Y-%m-%dT%H:%M:%S"));
  if (!overview.instances) {
    xml.element("queue_name", queue_instance(row));
  }
  xml.element("slots", std::to_string(slots.value));
  if (row.request().array) {
    xml.element("tasks", tasks_text(row));
  }
  if (overview.requests) {
    write_requests(xml, row);
  }
  xml.close();
}

void write_instance(XmlWriter& xml, const Overview& overview, const QueueInstance& instance) {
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
  if (overview.reasons && !node.reason.empty()) {
    xml.element("message", node.reason);
  }
  for (const auto& [name, value] : overview.values ? values_of(node, *overview.values) : posix_batch::Fields{}) {
    xml.element("resource", value, {{"name", name.substr(3)}, {"type", name.substr(0, 2)}});
  }
  for (const auto& [row, allotment] : instance.tasks) {
    write_job(xml, overview, *row, allotment->resources.cpus);
  }
  xml.close();
}

}  // namespace

void print_overview(const Overview& overview) { (overview.instances ? print_instances : print_jobs)(overview); }

void print_overview_xml(const Overview& overview) {
  XmlWriter xml{"job_info", "  "};
  xml.open("queue_info");
  if (overview.instances) {
    for (const QueueInstance& instance : *overview.instances) {
      write_instance(xml, overview, instance);
    }
  } else {
    for (const TaskRow& row : overview.running) {
      write_job(xml, overview, row, row.resources().cpus);
    }
  }
  xml.close();
  xml.open("job_info");
  for (const TaskRow& row : overview.waiting) {
    write_job(xml, overview, row, row.resources().cpus);
  }
  xml.close();
  xml.close();
}

}  // namespace allot::gridengine
