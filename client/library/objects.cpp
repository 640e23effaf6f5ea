#include "client/library/objects.h"

namespace allot {
namespace {

std::optional<std::uint32_t> number_of_attempt(std::optional<Attempt> attempt) {
  return attempt ? std::optional{std::to_underlying(*attempt)} : std::nullopt;
}

std::optional<std::int64_t> unless_zero(std::int64_t number) {
  return number == 0 ? std::nullopt : std::optional{number};
}

}  // namespace

std::string slot_name(const std::string& node) { return "slot1@" + node; }

std::string reason_of(const NodeView& node) {
  const std::string& of_gpus = node.gpu_fault.reason;
  return node.reason + (node.reason.empty() || of_gpus.empty() ? "" : "; ") + of_gpus;
}

const Shape<JobSummary>& job_shape() {
  using J = JobSummary;
  static const Shape<J> shape{{
      {"id", &J::id, "12, or 12_3 in an array"},
      {"name", &J::name},
      {"user", &J::user},
      {"state", [](const J& job) { return name_of(job.state); },
       "pending, held, running, completed, failed or cancelled"},
      {"suspended", &J::suspended},
      {"reason", &J::reason, "Why it waits, or why it ended other than well"},
      {"nodes", &J::nodes},
      {"cpus", [](const J& job) { return job.resources.cpus.value; }},
      {"memory_mb", [](const J& job) { return job.resources.memory.value; }},
      {"gpus", [](const J& job) { return in_cards(job.resources.gpus); }},
      {"exit_code", &J::exit_code},
      {"signal", &J::signal},
      {"submit_time", &J::submitted},
      {"start_time", &J::started},
      {"end_time", &J::ended},
      {"array_index", &J::array_index},
      {"attempt", [](const J& job) { return number_of_attempt(job.attempt); }},
      {"queue", &J::queue},
      {"tier", &J::tier},
      {"account", [](const J& job) { return unless_empty(job.account); }},
      {"priority", &J::priority},
      {"time_limit_s", &J::time_limit},
      {"cpu_time_s", [](const J& job) { return job.used.cpu_time; }},
      {"peak_memory_mb", [](const J& job) { return job.used.peak_memory.value; }},
      {"gpu_time_s", [](const J& job) { return job.used.gpu_time; }},
      {"gpu_idle_s", &J::gpu_idle, "For how long none of its cards has worked"},
      {"peak_gpu_memory_mb", [](const J& job) { return job.used.peak_gpu_memory.value; }},
      {"labels", &J::labels},
  }};
  return shape;
}

const Shape<Why>& why_shape() {
  static const Shape<Why> shape{{
      {"id", [](const Why& why) { return why.job.text(); }},
      {"state", [](const Why& why) { return name_of(why.explanation.state); }},
      {"summary", [](const Why& why) { return why.explanation.summary; }},
      {"details", [](const Why& why) { return why.explanation.details; }},
      {"likely_start_time", [](const Why& why) { return why.explanation.likely_start; }},
      {"expected_start_time", [](const Why& why) { return why.explanation.expected_start; }, "At the latest"},
      {"suggestion",
       [](const Why& why) { return unless_empty(why.explanation.suggestion.value_or(Suggestion{}).text); },
       "The smallest change that would start it now"},
  }};
  return shape;
}

const Shape<NodeView>& node_shape() {
  using N = NodeView;
  static const Shape<N> shape{{
      {"name", &N::name},
      {"slot", [](const N& node) { return slot_name(node.name); }},
      {"state", [](const N& node) { return name_of(node.state); }},
      {"reason", [](const N& node) { return reason_of(node); }},
      {"features", &N::features},
      {"cpus", [](const N& node) { return node.hardware.total().cpus.value; }},
      {"free_cpus", [](const N& node) { return node.free.cpus.value; }},
      {"memory_mb", [](const N& node) { return node.hardware.total().memory.value; }},
      {"free_memory_mb", [](const N& node) { return node.free.memory.value; }},
      {"gpus", [](const N& node) { return in_cards(node.hardware.total().gpus); }},
      {"free_gpus", [](const N& node) { return in_cards(node.free.gpus); }},
      {"gpu_models", [](const N& node) { return transformed(node.hardware.gpus, &GpuCard::model); }},
      {"failed_gpus", [](const N& node) { return node.gpu_fault.cards; }},
      {"gpu_fault", [](const N& node) { return unless_empty(node.gpu_fault.reason); }},
      {"scratch_mb", [](const N& node) { return node.hardware.total().scratch.value; }},
      {"free_scratch_mb", [](const N& node) { return node.free.scratch.value; }},
      {"resources", &N::counted},
      {"free_resources", &N::free_counted},
      {"sockets", [](const N& node) { return node.hardware.sockets; }},
      {"threads_per_core", [](const N& node) { return node.hardware.threads_per_core; }},
      {"numa_nodes", [](const N& node) { return node.hardware.numa_nodes; }},
      {"attributes", &N::attributes},
      {"queues", &N::queues},
      {"confinement", [](const N& node) { return unless_empty(node.confinement); }},
      {"container_runtimes", [](const N& node) { return node.hardware.container_runtimes; }},
      {"running", [](const N& node) { return node.tasks.size(); }},
      {"owners", &N::owners},
      {"lending", [](const N& node) { return unless_empty(node.lending); }},
  }};
  return shape;
}

const Shape<ShareView>& share_shape() {
  using S = ShareView;
  static const Shape<S> shape{{
      {"name", &S::name},
      {"path", &S::path},
      {"kind", [](const S& share) { return share.is_user ? "user" : "project"; }, "user or project"},
      {"shares", &S::shares},
      {"target", &S::target, "The part of the cluster that its shares give"},
      {"usage", &S::usage, "Its part of all recent usage"},
      {"usage_cpu_s", &S::cpu_seconds},
      {"running", &S::running},
      {"waiting", &S::waiting},
      {"would_get", &S::would_get},
      {"reaches_target_in_s", &S::reaches_target_in},
  }};
  return shape;
}

const Shape<api::EventView>& event_shape() {
  using E = api::EventView;
  static const Shape<E> shape{{
      {"position", &E::position},
      {"time", &E::time},
      {"kind", &E::kind},
      {"id", [](const E& event) { return unless_empty(event.job ? event.job->text() : ""); }},
      {"name", [](const E& event) { return event.job ? std::optional{event.name} : std::nullopt; }},
      {"user", [](const E& event) { return unless_empty(event.user); }},
      {"state", [](const E& event) { return unless_empty(event.state); }, "Of those tasks afterwards, if it changed"},
      {"attempt", [](const E& event) { return number_of_attempt(event.attempt); }},
      {"exit_code", &E::exit_code},
      {"nodes", &E::nodes},
      {"detail", &E::detail},
  }};
  return shape;
}

const Shape<Window>& booking_shape() {
  static const Shape<Window> shape{{
      {"name", &Window::name},
      {"users", &Window::users},
      {"start_time", &Window::start},
      {"end_time", &Window::end},
      {"every", [](const Window& booking) { return unless_empty(booking.weekly ? "week" : ""); }},
      {"nodes", &Window::nodes},
      {"gpus", [](const Window& booking) { return unless_zero(booking.amount.gpus.value / one_gpu.value); }},
      {"cpus", [](const Window& booking) { return unless_zero(booking.amount.cpus.value); }},
  }};
  return shape;
}

}  // namespace allot
