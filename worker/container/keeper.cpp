#include "worker/container/keeper.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <iterator>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "worker/container/image_cache.h"
#include "worker/container/own_commands.h"
#include "worker/host/cgroup.h"
#include "worker/host/process_tree.h"

namespace allot::worker {
namespace {

constexpr std::string_view ready_mark = "allot-shell=";

// Podman knows nothing of the scripts that set the variables of a folder that Apptainer has made. The second shell has
// them from its start, which is what /proc shows.
constexpr const char* waiting_shell = R"(
[ -n "$APPTAINER_CONTAINER" ] || for script in /.singularity.d/env/*.sh; do [ -r "$script" ] && . "$script"; done
exec /bin/sh -c 'echo "allot-shell=$$"; read nothing')";

// The node's would hide the image's own system.
bool is_system_folder(const std::string& path) {
  const std::vector<std::string> folders = words("/ /bin /etc /lib /lib64 /sbin /usr /usr/bin /usr/lib /usr/sbin /var");
  return std::ranges::count(folders, path) > 0;
}

std::string tidy_path(const std::string& path) {
  const std::string tidy = std::filesystem::path{path}.lexically_normal();
  return tidy.size() > 1 && tidy.ends_with('/') ? tidy.substr(0, tidy.size() - 1) : tidy;
}

// Root's Podman would leave mounts among the node's.
Result<> keep_mounts_private() {
  if (own_uid() == root_uid &&
      (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0)) {
    return fail_errno("make", "a mount namespace");
  }
  return {};
}

std::optional<pid_t> await_shell(int output) {
  std::string line;
  for (char letter = 0; TEMP_FAILURE_RETRY(::read(output, &letter, 1)) == 1;) {
    if (letter != '\n') {
      line += letter;
    } else if (const auto pid = number_after(std::exchange(line, {}), ready_mark)) {
      return static_cast<pid_t>(*pid);
    }
  }
  return std::nullopt;
}

struct Running {
  Fd image_in_use;
  Fd input;  // the shell waits for its end
  Fd output;
  Process runtime;
  ContainerReport report;
};

// The job's own mounts and the usual ones, each after those that it is inside of.
std::vector<Mount> mounts_for(const ContainerOrder& order) {
  std::vector<Mount> mounts = order.container.mounts;
  for (Mount& mount : mounts) {
    mount.to = tidy_path(mount.to);
  }
  std::vector<std::string> usual;
  for (const std::string& path : order.usual_mounts) {
    std::error_code missing;
    if (const std::string real = std::filesystem::canonical(path, missing); !missing) {
      usual.insert(usual.end(), {tidy_path(path), real});  // a link on the way must lead somewhere inside too
    }
  }
  std::ranges::sort(usual);
  std::vector<std::string> mounted;
  for (const std::string& path : usual) {
    const auto holds_it = [&](const std::string& folder) { return folder == path || is_beneath(path, folder); };
    if (!is_system_folder(path) && std::ranges::count(mounts, path, &Mount::to) == 0 &&
        std::ranges::none_of(mounted, holds_it)) {
      mounted.push_back(path);
      mounts.push_back({.from = path, .to = path});
    }
  }
  std::ranges::stable_sort(mounts, {}, &Mount::to);
  return mounts;
}

Result<Running> make_container(const ContainerOrder& order, const ContainerFiles& files) {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    return fail_errno("become", "a subreaper");
  }
  TRY(keep_mounts_private());
  const std::unique_ptr<Runtime> runtime = TRY(Runtime::of(order, files));
  HeldImage held = TRY(obtain_image(order, *runtime));
  std::vector<Mount> mounts = mounts_for(order);
  std::ranges::move(TRY(provide_own_commands(files.state() + "/allot", held.image, *runtime)),
                    std::back_inserter(mounts));
  std::vector<std::string> command =
      TRY(runtime->command_for(held.image, std::move(mounts), {"/bin/sh", "-c", waiting_shell}));

  Pipe input = TRY(make_pipe());
  Pipe output = TRY(make_pipe());
  Process process = TRY(runtime->start(std::move(command), input.read.get(), output.write.get()));
  output.write.reset();
  const std::optional<pid_t> shell = await_shell(output.read.get());
  struct stat space{};
  if (!shell || ::stat(fmt::format("/proc/{}/ns/mnt", *shell).c_str(), &space) != 0) {
    input.write.reset();
    process.wait();
    return fail(runtime->last_words());
  }
  // Where it is allowed to, runc moves the shell to a cgroup of its own, and we are then allowed to move it back.
  if (!order.cgroup.empty()) {
    TRY(Cgroup::open(order.cgroup)).set("cgroup.procs", std::to_string(*shell));
  }
  const std::string variables = TRY(read_file(fmt::format("/proc/{}/environ", *shell)));
  return Running{.image_in_use = std::move(held.in_use),
                 .input = std::move(input.write),
                 .output = std::move(output.read),
                 .runtime = std::move(process),
                 .report = {.image = order.container.image,
                            .shell = *shell,
                            .mount_namespace = space.st_ino,
                            .environment = words(variables, {"\0", 1})}};
}

}  // namespace

Result<> keep_container(const ContainerFiles& files) {
  Fd report{report_descriptor};
  const ContainerOrder order = TRY(decode<ContainerOrder>(TRY(read_file(files.order()))));
  Result<Running> running = make_container(order, files);
  const auto failure = [&] { return fmt::format("{}: {}", order.container.image, running.error().line()); };
  const Result<> told =
      write_all(report.get(), encode(running ? running->report : ContainerReport{.failure = failure()}));
  report.reset();
  if (running && told) {
    running->runtime.wait();
  }
  Descendants::signal(SIGKILL);
  return told;
}

Result<> remove_container(const ContainerFiles& files) {
  const ContainerOrder order = TRY(decode<ContainerOrder>(TRY(read_file(files.order()))));
  TRY(keep_mounts_private());
  return TRY(Runtime::of(order, files))->clean_up();
}

}  // namespace allot::worker
