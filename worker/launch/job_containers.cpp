#include "worker/launch/job_containers.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/strings.h"
#include "worker/host/ownership.h"
#include "worker/host/remove_tree.h"

namespace allot::worker {
namespace {

constexpr std::ptrdiff_t most_containers = 64;

// Returns the report, locked.
Result<Fd> make_container_files(const ContainerFiles& files, std::string_view order, const Account& owner) {
  TRY(make_directories(files.directory(), 0711));
  TRY(make_directories(files.state(), 0700));
  TRY(write_all(TRY(open_file(files.order(), O_WRONLY | O_CREAT | O_EXCL, 0400)).get(), order));
  Fd report = TRY(open_file(files.report(), O_WRONLY | O_CREAT | O_EXCL, 0400));
  if (::flock(report.get(), LOCK_EX | LOCK_NB) != 0 ||
      ::symlink(sibling_program("allot-container").c_str(), files.entrance().c_str()) != 0) {
    return fail_errno("prepare", files.directory());
  }
  for (const std::string& path : {files.state(), files.order(), files.report()}) {
    TRY(give_to(owner, path));
  }
  return report;
}

}  // namespace

Result<std::optional<Container>> container_for(const std::optional<Container>& of_job,
                                               const std::optional<Container>& own, const std::string& directory) {
  if (!own) {
    return of_job;
  }
  if (own->image.empty() && !of_job) {
    return fail({.cause = "the job has no container to mount into", .remedy = "name an image", .fault = Fault::usage});
  }
  Container container = own->image.empty() ? *of_job : Container{.image = own->image};
  if (!is_url(container.image)) {
    container.image = path_from(directory, container.image);
  }
  for (const Mount& mount : own->mounts) {
    const std::string from = path_from(directory, mount.from);
    const std::string& to = mount.to.empty() ? from : mount.to;
    std::erase_if(container.mounts, [&](const Mount& earlier) { return earlier.to == to; });
    container.mounts.push_back({.from = from, .to = to, .read_only = mount.read_only});
  }
  container.directory = own->directory.empty() ? container.directory : own->directory;
  container.without_home = container.without_home || own->without_home;
  container.entrypoint = container.entrypoint || own->entrypoint;
  return container;
}

Result<std::string> choose_runtime(const std::vector<std::string>& runtimes, const Container& container) {
  const auto found = std::ranges::find_if(runtimes, [&](const std::string& program) {
    return !container.needs_apptainer() || base_name(program) == "apptainer";
  });
  if (found == runtimes.end()) {
    return fail({.cause = fmt::format("{} needs {}, which this node lacks", in_quotes(container.image),
                                      container.needs_apptainer() ? "Apptainer" : "Apptainer or Podman"),
                 .remedy = "see which nodes have it with `allot nodes`",
                 .fault = Fault::usage});
  }
  return *found;
}

Result<ContainerFiles> JobContainers::open(const ContainerOrder& order, const std::string& workspace,
                                           const Account& owner, const StartKeeper& start) {
  std::string encoded = encode(order);
  const auto is_kept = [](const Made& one) { return one.keeper != 0; };
  const auto found = std::ranges::find_if(made_, [&](const Made& one) { return is_kept(one) && one.order == encoded; });
  if (found != made_.end()) {
    return found->files;
  }
  if (std::ranges::count_if(made_, is_kept) >= most_containers) {
    return fail({.cause = fmt::format("a job can have at most {} different containers on a node", most_containers),
                 .fault = Fault::usage});
  }
  // A short name, since Podman puts sockets beneath it.
  ContainerFiles files{fmt::format("{}/.c{}", workspace, made_.size())};
  remove_tree(files.directory());
  Made& made = made_.emplace_back(std::move(encoded), files);
  const Fd report = TRY(make_container_files(files, made.order, owner));
  made.keeper = TRY(start({sibling_program("allot-container"), "keep", files.directory()}, report.get()));
  return files;
}

bool JobContainers::on_exit(pid_t pid) {
  const auto found = std::ranges::find(made_, pid, &Made::keeper);
  return found != made_.end() && std::exchange(found->keeper, 0) != 0;
}

bool JobContainers::remove(const Identity& owner) const {
  bool removed = true;
  for (const Made& made : made_) {
    std::string program = sibling_program("allot-container");
    const auto remove_state = [&] {
      if (owner.assume()) {
        ::execl(program.c_str(), program.c_str(), "remove", made.files.directory().c_str(), nullptr);
      }
      return 1;
    };
    Result<Process> remover = Process::copy_for(remove_state, STDERR_FILENO);
    const bool state_removed = remover && remover->wait() == 0;
    removed = remove_tree(made.files.directory()) && state_removed && removed;
  }
  return removed;
}

std::optional<std::string> failure_of(const ContainerFiles& files) {
  // Its owner can write anything there.
  constexpr std::size_t longest_report = 1U << 16U;
  const Result<ContainerReport> report =
      decode<ContainerReport>(read_file(files.report(), longest_report).value_or(""));
  if (!report || report->failure.empty()) {
    return std::nullopt;
  }
  return printable(report->failure.substr(0, longest_failure));
}

}  // namespace allot::worker
