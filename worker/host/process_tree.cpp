#include "worker/host/process_tree.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>

#include "common/system/event_loop.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "worker/host/cgroup.h"

namespace allot::worker {
namespace {

std::string proc_file(pid_t pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

std::optional<std::int64_t> memory_in(pid_t pid, std::string_view file, std::string_view anonymous,
                                      std::string_view shared) {
  const auto text = proc_file(pid, file);
  const auto kilobytes = number_after(text, anonymous);
  if (!kilobytes) {
    return std::nullopt;
  }
  return (*kilobytes + number_after(text, shared).value_or(0)) * 1024;
}

std::int64_t quick_memory_of(pid_t pid) { return memory_in(pid, "status", "RssAnon:", "RssShmem:").value_or(0); }

}  // namespace

std::optional<ProcessStatus> process_status(pid_t pid) {
  // The name comes in brackets, and may itself hold anything.
  const auto text = proc_file(pid, "stat");
  const auto fields = words(std::string_view{text}.substr(text.rfind(')') + 1));
  constexpr std::size_t first_field = 3;  // as proc(5) counts
  if (fields.size() < 20) {
    return std::nullopt;
  }
  const auto field = [&](std::size_t number) {
    return std::strtoll(fields[number - first_field].c_str(), nullptr, 10);
  };
  const auto cpu_ticks = field(14) + field(15) + field(16) + field(17);
  const std::size_t name_begins = text.find('(') + 1;
  return ProcessStatus{.pid = pid,
                       .parent = static_cast<pid_t>(field(4)),
                       .session = static_cast<pid_t>(field(6)),
                       .zombie = fields[0] == "Z" && field(20) <= 1,
                       .start_ticks = static_cast<std::uint64_t>(field(22)),
                       .cpu_time = Duration{std::chrono::seconds{cpu_ticks}} / ::sysconf(_SC_CLK_TCK),
                       .name = text.substr(name_begins, text.rfind(')') - name_begins),
                       .terminal = static_cast<dev_t>(field(7))};
}

const std::string& boot_identity() {
  static const std::string identity = [] {
    // A new container may get an old namespace's number, but it was not made at the same time.
    struct stat space{};
    ::stat("/proc/self/ns/pid", &space);
    const auto init = process_status(1);
    return fmt::format("{}/{}/{}", trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")), space.st_ino,
                       init ? std::to_string(init->start_ticks) : "");
  }();
  return identity;
}

std::vector<pid_t> all_pids() {
  std::vector<pid_t> pids;
  for (const auto& name : list_directory("/proc")) {
    if (const auto pid = number_after(name)) {
      pids.push_back(static_cast<pid_t>(*pid));
    }
  }
  return pids;
}

std::vector<ProcessStatus> statuses_of(std::span<const pid_t> pids) {
  std::vector<ProcessStatus> statuses;
  for (const auto pid : pids) {
    if (const auto status = process_status(pid)) {
      statuses.push_back(*status);
    }
  }
  return statuses;
}

std::vector<ProcessStatus> families_in(const std::vector<ProcessStatus>& processes,
                                       const std::function<bool(const ProcessStatus&)>& chosen) {
  std::vector<ProcessStatus> found;
  std::unordered_multimap<pid_t, const ProcessStatus*> children;
  for (const auto& process : processes) {
    if (chosen(process)) {
      found.push_back(process);
    } else {
      children.emplace(process.parent, &process);
    }
  }
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (auto [child, end] = children.equal_range(found[next].pid); child != end; ++child) {
      found.push_back(*child->second);
    }
  }
  return found;
}

std::optional<pid_t> find_supervisor(std::string_view name) {
  const auto has_its_arguments = [&](pid_t pid) {
    // The program first, since reading the arguments of a process that is stuck on a mount can block.
    if (!proc_file(pid, "comm").starts_with("allot-supervis")) {
      return false;
    }
    const auto arguments = split(proc_file(pid, "cmdline"), '\0');
    return arguments.size() > 4 && arguments[1] == "serve" && arguments[4] == name;
  };
  for (const auto pid : all_pids()) {
    const auto status = has_its_arguments(pid) ? process_status(pid) : std::nullopt;
    if (status && !has_its_arguments(status->parent)) {  // its children have them too, until they exec
      return pid;
    }
  }
  return std::nullopt;
}

std::uint64_t ticks_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  const auto per_second = ::sysconf(_SC_CLK_TCK);
  return now.tv_sec * per_second + now.tv_nsec * per_second / 1'000'000'000;
}

std::vector<ProcessStatus> find_processes(const std::function<bool(const ProcessStatus&)>& chosen) {
  return families_in(statuses_of(all_pids()), chosen);
}

std::vector<ProcessStatus> Descendants::list() {
  std::unordered_set<pid_t> unrelated;
  std::vector<pid_t> candidates;
  for (const auto pid : all_pids()) {
    if (unrelated_.contains(pid)) {
      unrelated.insert(pid);
    } else {
      candidates.push_back(pid);
    }
  }
  const auto statuses = statuses_of(candidates);
  const auto self = ::getpid();
  // One whose parent ended during the scan is in neither family, and is looked at again next time.
  for (const auto& other : families_in(statuses, [&](const ProcessStatus& process) {
         return process.parent == 0 || unrelated.contains(process.parent);
       })) {
    unrelated.insert(other.pid);
  }
  auto ours = families_in(statuses, [&](const ProcessStatus& process) { return process.parent == self; });
  unrelated.erase(self);
  for (const auto& process : ours) {
    unrelated.erase(process.pid);
  }
  unrelated_ = std::move(unrelated);
  return ours;
}

void Descendants::signal(int signal) {
  for (const auto& process : Descendants{}.list()) {
    signal_with_the_rest(process.pid, signal);
  }
}

std::int64_t quick_memory_bytes(std::span<const ProcessStatus> processes) {
  return summed(processes, [](const ProcessStatus& process) { return quick_memory_of(process.pid); });
}

std::int64_t exact_memory_bytes(std::span<const ProcessStatus> processes) {
  return summed(processes, [](const ProcessStatus& process) {
    if (const auto exact = memory_in(process.pid, "smaps_rollup", "Pss_Anon:", "Pss_Shmem:")) {
      return *exact;
    }
    // Before Linux 5.3 there is only a sum that counts files too. And a process can close this file to us.
    const auto kilobytes = number_after(proc_file(process.pid, "smaps_rollup"), "Pss:");
    const std::int64_t resident = quick_memory_of(process.pid);
    return kilobytes ? std::min(*kilobytes * 1024, resident) : resident;
  });
}

}  // namespace allot::worker
