#include "client/dialects/slurm/output/job_json.h"

#include "client/dialects/slurm/constraint.h"
#include "client/dialects/slurm/mail_types.h"
#include "client/dialects/slurm/output/json_values.h"
#include "client/dialects/slurm/output/text.h"
#include "common/system/files.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"

namespace allot::slurm {
namespace {

Json allocation_json(const JobRow& row) {
  if (row.placement().empty()) {
    return {};
  }
  std::vector<Json> nodes;
  for (const Allotment& held : row.placement()) {
    // "used" is what steps hold. While a job runs its script may use it all.
    const Resources used = row.state() == State::running ? held.resources : Resources{};
    nodes.push_back(Json::object({
        {"index", nodes.size()},
        {"name", held.node},
        {"cpus", Json::object({{"count", held.resources.cpus.value}, {"used", used.cpus.value}})},
        {"memory", Json::object({{"used", used.memory.value}, {"allocated", held.resources.memory.value}})},
    }));
  }
  return Json::object({
      {"cpus", row.resources().cpus.value},
      {"nodes", Json::object({{"count", nodes.size()},
                              {"list", row.node_list()},
                              {"whole", row.part().whole_nodes},
                              {"allocation", Json::array(nodes)}})},
  });
}

// "gpu:2(IDX:0,1)" for each node, unless the job has no GPUs.
Words cards_by_node(const JobRow& row) {
  if (!row.resources().gpus) {
    return {};
  }
  return transformed(row.placement(), [&](const Allotment& held) {
    return fmt::format("{}(IDX:{})", gres_text(row.part().gpu_model, held.resources.gpus),
                       join(held.cards, ",", [](const GpuShare& share) { return std::to_string(share.card); }));
  });
}

Words mail_events(const MailRequest& mail) {
  Words events;
  for (const auto& [name, member] : mail_flags) {
    if (mail.*member) {
      // Its JSON has words of its own for some.
      events.emplace_back(name == "TIME_LIMIT" ? "TIME=100%" : name == "INVALID_DEPEND" ? "INVALID_DEPENDENCY" : name);
    }
  }
  for (const std::uint32_t percent : mail.at_percent_of_limit) {
    events.push_back(fmt::format("TIME={}%", percent));
  }
  return events;
}

}  // namespace

Json job_json(const JobRow& row) {
  const JobRequest& request = row.request();
  const Part& part = row.part();
  const User& owner = row.job().owner;
  const std::string reason = row.reason_code();
  return Json::object({
      {"job_id", std::to_underlying(row.number())},
      {"name", row.name()},
      {"array_job_id", json_number(row.array_number())},
      {"array_task_id", json_number(row.single_index())},
      {"array_task_string", row.is_folded() ? row.array_tasks() : ""},
      {"array_max_tasks", json_number(row.array_limit())},
      {"user_id", std::to_underlying(owner.uid)},
      {"user_name", owner.name},
      {"group_id", std::to_underlying(owner.gid)},
      {"group_name", row.group()},
      {"account", row.account()},
      {"cluster", row.cluster->name},
      {"partition", row.partition()},
      {"qos", row.qos()},
      {"resv_name", row.demand().booking},
      {"comment", row.label("comment")},
      {"extra", row.label("extra")},
      {"mcs_label", row.label("mcs_label")},
      {"network", row.label("network")},
      {"prefer", row.label("prefer")},
      {"wckey", row.label("wckey")},

      {"job_state", json_state(row.job_state())},
      {"state_reason", reason.substr(0, reason.find(','))},
      {"state_description", reason.contains(',') ? reason : ""},
      {"system_comment", row.reason()},
      {"dependency", row.dependency()},
      {"hold", row.state() == State::held},
      {"priority", json_number(row.priority())},
      {"nice", -std::int64_t{request.priority}},
      {"exit_code", json_exit_status(row.exit_status())},
      {"requeue", request.requeue},
      {"restart_cnt", row.restarts()},

      {"submit_time", json_moment(row.job().submitted)},
      {"eligible_time", json_moment(row.eligible())},
      {"accrue_time", json_moment(row.eligible())},
      {"start_time", json_moment(row.start())},
      {"end_time", json_moment(row.end())},
      {"suspend_time", json_moment(row.suspended_since())},
      {"pre_sus_time", json_number(whole_seconds(row.time_before_suspension()))},
      {"deadline", json_moment(request.deadline)},
      {"time_limit", json_limit(row.time_limit())},
      {"time_minimum", json_limit(request.least_time.value_or(Duration{}))},

      {"nodes", row.node_list()},
      {"batch_host", row.view->run ? row.placement().front().node : ""},
      {"allocating_node", row.job().submit_host},
      {"job_resources", allocation_json(row)},
      {"gres_detail", cards_by_node(row)},
      {"node_count", json_number(row.node_count())},
      {"max_nodes", json_number(part.max_nodes.value_or(0))},
      {"cpus", json_number(row.resources().cpus.value)},
      {"tasks", json_number(row.task_count())},
      {"tasks_per_node", json_number(part.tasks_per_node.value_or(0))},
      {"cpus_per_task", json_number(part.cpus_per_task.value)},
      {"minimum_cpus_per_node", json_number(row.cpus_per_node())},
      {"minimum_tmp_disk_per_node", json_number(part.scratch.value)},
      {"memory_per_cpu", json_memory_per_cpu(row)},
      {"memory_per_node", json_memory_per_node(row)},
      {"memory_per_tres", row.memory_per_gpu()},
      {"tres_per_job", row.gpus_per(Per::part)},
      {"tres_per_node", row.gres_per_node()},
      {"tres_per_task", row.gpus_per(Per::task)},
      {"tres_req_str", row.tres_asked()},
      {"tres_alloc_str", row.view->run ? row.tres() : ""},
      {"licenses", counts_text(row.licenses())},
      {"features", constraint_text(row.demand())},
      {"required_nodes", compress_hosts(part.required_nodes)},
      {"excluded_nodes", compress_hosts(part.excluded_nodes)},
      {"shared", part.whole_nodes ? Words{"none"} : Words{}},

      {"command", row.command()},
      {"batch_flag", row.is_batch()},
      {"current_working_directory", request.launch.directory},
      {"standard_input", row.is_batch() ? path_from(request.launch.directory, request.launch.input) : ""},
      {"standard_output", row.is_batch() ? row.file(Stream::output) : ""},
      {"standard_error", row.is_batch() ? row.file(Stream::error) : ""},
      {"mail_type", mail_events(request.mail)},
      {"mail_user", request.mail.address},
  });
}

Json job_state_json(const JobRow& row) {
  return Json::object({{"job_id", row.job_id()}, {"state", json_state(row.job_state())}});
}

Json step_json(const JobRow& row) {
  return Json::object({
      {"id", row.raw_id()},
      {"name", row.name()},
      {"array", Json::object({{"job_id", row.array_number()}, {"task_id", row.single_index().value_or(0)}})},
      {"user", row.job().owner.name},
      {"cluster", row.cluster->name},
      {"partition", row.partition()},
      {"state", json_state(row.job_state())},
      {"nodes", row.node_list()},
      {"number_cpus", row.held_amounts().resources.cpus.value},
      {"number_tasks", row.task_count()},
      {"time", Json::object({{"start", json_moment(row.start())},
                             {"running", json_number(whole_seconds(row.run_time()))},
                             {"limit", json_limit(row.time_limit())}})},
      {"tres", Json::object({{"allocation", row.tres()}})},
  });
}

}  // namespace allot::slurm
