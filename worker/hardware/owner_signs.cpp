#include "worker/hardware/owner_signs.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <thread>

#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/stopwatch.h"
#include "common/text/lists.h"
#include "worker/host/cgroup.h"
#include "worker/host/process_tree.h"

namespace allot::worker {
namespace {

// A desktop that nobody uses takes less, or takes it only for a moment.
constexpr double busy_part_of_a_cpu = 0.2;
constexpr int busy_samples = 3;

// Asks the account database once for each uid.
class OwnerNames {
 public:
  // Null: everyone.
  explicit OwnerNames(const People* owners) : owners_(owners) {}

  // Empty for anyone else.
  const std::string& of(Uid uid) {
    const auto [entry, is_new] = names_.try_emplace(uid);
    if (is_new) {
      const Result<Account> account = find_account(uid);
      const Result<User> user = account ? describe_user(uid, account->gid) : fail(account.error());
      if (owners_ == nullptr) {
        entry->second = user ? user->name : fmt::format("uid {}", uid);
      } else if (user && owners_->include(*user)) {
        entry->second = user->name;
      } else if (!user && user.error().fault != Fault::not_found) {
        failure_ = user.error();
      }
    }
    return entry->second;
  }
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  const People* owners_;
  std::map<Uid, std::string> names_;
  std::optional<Error> failure_;
};

// Its daemons, and the jobs, all of whose processes stay below their supervisors.
std::vector<ProcessStatus> allots_among(const std::vector<ProcessStatus>& processes) {
  return families_in(processes, [](const ProcessStatus& process) {
    return process.name == "allot-master" || process.name == "allot-worker" ||
           process.name.starts_with("allot-supervis");
  });
}

// By owner. A process that ends leaves its time to its parent, so a sum grows only by work that was done.
std::map<std::string, Duration> cpu_time_outside_allot(OwnerNames& owners) {
  const std::vector<ProcessStatus> processes = statuses_of(all_pids());
  const std::vector<pid_t> listed = transformed(allots_among(processes), &ProcessStatus::pid);
  const std::set<pid_t> ours{listed.begin(), listed.end()};
  std::map<std::string, Duration> times;
  for (const ProcessStatus& process : processes) {
    struct stat status{};
    const bool is_kernels = process.session == 0 && (process.pid == 2 || process.parent == 2);
    if (!ours.contains(process.pid) && !is_kernels &&
        ::stat(fmt::format("/proc/{}", process.pid).c_str(), &status) == 0) {
      times[owners.of(Uid{status.st_uid})] += process.cpu_time;
    }
  }
  times.erase("");
  return times;
}

// The name of one whose processes are busy in each sample.
std::optional<std::string> busy_owner(OwnerNames& owners, Duration sample) {
  auto busy = cpu_time_outside_allot(owners);
  for (int taken = 0; taken < busy_samples && !busy.empty(); ++taken) {
    std::this_thread::sleep_for(sample);
    auto later = cpu_time_outside_allot(owners);
    std::erase_if(later, [&](const auto& entry) {
      const auto before = busy.find(entry.first);
      return before == busy.end() || entry.second - before->second < sample * busy_part_of_a_cpu;
    });
    busy = std::move(later);
  }
  return busy.empty() ? std::nullopt : std::optional{busy.begin()->first};
}

// The kernel notes input as a terminal's time of access, to within 8 seconds.
std::optional<SeenOwner> last_typed(OwnerNames& owners, const std::string& root) {
  std::vector<std::string> paths = transformed(list_directory(root + "/dev/pts"),
                                               [&](const std::string& name) { return root + "/dev/pts/" + name; });
  std::erase(paths, root + "/dev/pts/ptmx");
  for (const std::string& name : list_directory(root + "/dev")) {
    if (name.starts_with("tty") && all_digits(name.substr(3))) {
      paths.push_back(fmt::format("{}/dev/{}", root, name));
    }
  }
  const auto of_jobs = transformed(allots_among(statuses_of(all_pids())), &ProcessStatus::terminal);
  std::optional<SeenOwner> latest;
  for (const std::string& path : paths) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 ||
        (S_ISCHR(status.st_mode) && std::ranges::count(of_jobs, status.st_rdev) > 0)) {
      continue;
    }
    const Time typed = Time{std::chrono::seconds{status.st_atim.tv_sec}} - clock_step();
    if (typed > wall_clock() + std::chrono::seconds{1}) {
      continue;  // from before the clock was set back
    }
    if (const std::string& name = owners.of(Uid{status.st_uid}); !name.empty() && (!latest || typed > latest->time)) {
      latest = {typed, name + " typed in a terminal"};
    }
  }
  return latest;
}

// The name of one whose session systemd-logind shows on a screen.
std::optional<std::string> owner_at_a_seat(OwnerNames& owners, const std::string& root) {
  const std::string seats = root + "/run/systemd/seats/";
  for (const std::string& seat : list_directory(seats)) {
    if (const auto uid = number_after(read_file(seats + seat).value_or(""), "ACTIVE_UID=")) {
      if (const std::string& name = owners.of(static_cast<Uid>(*uid)); !name.empty()) {
        return name;
      }
    }
  }
  return std::nullopt;
}

// Keyboards, mice and whatever else has keys; not sensors, which report all the time. They are polled and never read.
std::vector<Fd> open_input_devices(const std::string& root) {
  constexpr unsigned long has_keys = 1U << 1U;  // EV_KEY
  std::vector<Fd> devices;
  for (const std::string& name : list_directory(root + "/dev/input")) {
    const auto kinds = read_file(fmt::format("{}/sys/class/input/{}/device/capabilities/ev", root, name));
    if (!name.starts_with("event") || !kinds || (std::strtoul(kinds->c_str(), nullptr, 16) & has_keys) == 0) {
      continue;
    }
    if (auto device = open_file(fmt::format("{}/dev/input/{}", root, name), O_RDONLY | O_NONBLOCK)) {
      devices.push_back(*std::move(device));
    }
  }
  return devices;
}

// Since they were opened, or within the time.
bool has_input(const std::vector<Fd>& devices, Duration wait) {
  auto watched = transformed(devices, [](const Fd& device) { return pollfd{.fd = device.get(), .events = POLLIN}; });
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(std::max(wait, Duration{}));
  ::poll(watched.data(), watched.size(), static_cast<int>(milliseconds.count()));
  return std::ranges::any_of(watched, [](const pollfd& one) { return (one.revents & POLLIN) != 0; });
}

// By ssh, in a desktop or in tmux, but not in a job.
std::string user_with_a_terminal(OwnerNames& names, const std::vector<ProcessStatus>& processes) {
  constexpr unsigned pseudo_terminals = 136;  // their major number
  const std::vector<pid_t> ours = transformed(allots_among(processes), &ProcessStatus::pid);
  for (const ProcessStatus& process : processes) {
    struct stat status{};
    if (major(process.terminal) == pseudo_terminals && !process.zombie && std::ranges::count(ours, process.pid) == 0 &&
        ::stat(fmt::format("/proc/{}", process.pid).c_str(), &status) == 0) {
      return names.of(Uid{status.st_uid});
    }
  }
  return "";
}

// The check is made only while our own worker has no run. An idle supervisor has no children.
bool has_a_job(const std::vector<ProcessStatus>& processes) {
  const auto is_supervisor = [](const ProcessStatus& process) { return process.name.starts_with("allot-supervis"); };
  return std::ranges::any_of(families_in(processes, is_supervisor),
                             [&](const ProcessStatus& process) { return !is_supervisor(process) && !process.zombie; });
}

Result<std::optional<SeenOwner>> look_for(OwnerNames& names, Duration span, const std::string& root) {
  const Stopwatch looking;
  const auto seated = owner_at_a_seat(names, root);
  const std::vector<Fd> devices = seated ? open_input_devices(root) : std::vector<Fd>{};
  if (const auto busy = busy_owner(names, span / (busy_samples + 1))) {
    return SeenOwner{wall_clock(), *busy + " ran a program outside allot"};
  }
  if (has_input(devices, span - looking.elapsed()) && seated) {
    return SeenOwner{wall_clock(), *seated + " used its keyboard or mouse"};
  }
  auto typed = last_typed(names, root);
  if (!typed && names.failure()) {
    return fail(*names.failure());
  }
  return typed;
}

}  // namespace

Result<std::optional<SeenOwner>> look_for_owners(const People& owners, Duration span, const std::string& root) {
  OwnerNames names{&owners};
  return look_for(names, span, root);
}

// One that is closing has only left some process behind.
std::string user_with_a_session(const std::string& root) {
  const std::string sessions = root + "/run/systemd/sessions/";
  for (const std::string& name : list_directory(sessions)) {
    if (name.contains('.')) {
      continue;  // a FIFO
    }
    const std::string text = "\n" + read_file(sessions + name).value_or("");
    if (const std::size_t user = text.find("\nUSER=");
        user != std::string::npos && text.contains("\nCLASS=user") && !text.contains("\nSTATE=closing")) {
      const std::size_t start = text.find('=', user) + 1;
      return text.substr(start, text.find('\n', start) - start);
    }
  }
  return "";
}

std::string look_for_use(Duration span, const std::string& root) {
  OwnerNames names{nullptr};
  // First, since it takes the time: someone may log in meanwhile.
  const std::optional<SeenOwner> seen = look_for(names, span, root).value_or(std::nullopt);
  const std::vector<ProcessStatus> processes = statuses_of(all_pids());
  const auto runs = [&](std::string_view program) {
    return std::ranges::any_of(processes, [&](const ProcessStatus& one) { return one.name == program && !one.zombie; });
  };
  if (runs("allot-master")) {
    return "it runs a master";
  }
  if (runs("etcd")) {
    return "it runs etcd";  // whose vote a takeover needs
  }
  if (has_a_job(processes)) {
    return "another worker runs a job there";
  }
  for (const std::string& user : {user_with_a_session(root), user_with_a_terminal(names, processes)}) {
    if (!user.empty()) {
      return user + " is logged in";
    }
  }
  return seen && seen->time + std::chrono::minutes{1} > wall_clock() ? seen->sign : "";
}

}  // namespace allot::worker
