#include "worker/container/entrance.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/model/container_names.h"
#include "common/model/resources.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "worker/container/own_commands.h"

namespace allot::worker {
namespace {

// What the runtime or its shell has set of these says nothing about the image.
constexpr std::string_view never_from_image =
    "ALLOT_* *_VISIBLE_DEVICES HOME HOSTNAME LOGNAME OLDPWD PROMPT_COMMAND PS1 PWD SHLVL TERM TMPDIR USER _";

Labels variables_in(const std::vector<std::string>& environment) {
  Labels variables;
  for (const std::string& entry : environment) {
    if (const std::size_t equals = entry.find('='); equals != std::string::npos) {
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
  }
  return variables;
}

void add_folder(std::string& list, const std::string& folder, bool at_front) {
  if (!folder.empty() && std::ranges::count(split(list, ':'), folder) == 0) {
    list = list.empty() ? folder : at_front ? folder + ':' + list : list + ':' + folder;
  }
}

Result<ContainerReport> await_report(const ContainerFiles& files) {
  const Fd file = TRY(open_file(files.report(), O_RDONLY));
  if (TEMP_FAILURE_RETRY(::flock(file.get(), LOCK_SH)) != 0) {
    return fail_errno("wait for", files.report());
  }
  const std::string bytes = TRY(read_all(file.get(), files.report()));
  if (bytes.empty()) {
    return fail("the runtime was killed before it was ready");
  }
  ContainerReport report = TRY(decode<ContainerReport>(bytes));
  return report.failure.empty() ? Result<ContainerReport>{std::move(report)} : fail("{}", report.failure);
}

bool is_our_namespace(const Fd& space, const char* ours) {
  struct stat theirs{};
  struct stat own{};
  return ::fstat(space.get(), &theirs) == 0 && ::stat(ours, &own) == 0 && is_same_file(theirs, own);
}

Result<> join_namespaces(const ContainerReport& container) {
  const auto open_part = [&](std::string_view name) {
    return open_file(fmt::format("/proc/{}/{}", container.shell, name), O_RDONLY);
  };
  const Result<Fd> users = open_part("ns/user");
  const Result<Fd> root = open_part("root");
  const Result<Fd> mounts = open_part("ns/mnt");
  struct stat space{};
  if (!users || !root || !mounts || ::fstat(mounts->get(), &space) != 0 || space.st_ino != container.mount_namespace ||
      is_our_namespace(*mounts, "/proc/self/ns/mnt")) {
    return fail("{} has ended: something has killed its runtime", container.image);
  }
  if ((!is_our_namespace(*users, "/proc/self/ns/user") && ::setns(users->get(), CLONE_NEWUSER) != 0) ||
      ::setns(mounts->get(), CLONE_NEWNS) != 0 || ::fchdir(root->get()) != 0 || ::chroot(".") != 0 ||
      ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
    return fail_errno("join", container.image);
  }
  return {};
}

// The image's variables are set over those of the host, except for those that are about the job or its owner.
std::vector<std::string> environment_inside(const std::vector<std::string>& outside, const ContainerReport& container) {
  Labels variables = variables_in(outside);
  const auto value_of = [&](const std::string& name) { return variables.contains(name) ? variables.at(name) : ""; };
  // A step that was started from inside has had them, and may have changed them on purpose.
  if (value_of(container_image_variable) != container.image) {
    const std::vector<std::string> kept =
        words(fmt::format("{} {}", never_from_image, value_of(container_kept_variables)), ", ");
    const auto is_kept = [&](const std::string& name) {
      return std::ranges::any_of(kept, [&](const std::string& glob) { return glob_matches(glob, name); });
    };
    std::erase_if(variables, [&](const auto& one) { return one.first.starts_with("LD_") && !is_kept(one.first); });
    for (const auto& [name, value] : variables_in(container.environment)) {
      const bool is_filler = name == "LANG" && value == "C";  // Apptainer's
      if (!is_filler && (!is_kept(name) || (!variables.contains(name) && name == "PATH"))) {
        variables[name] = value;
      }
    }
  }
  variables[container_image_variable] = container.image;
  variables.erase("ALLOT_ENTER");
  for (auto& [name, value] : variables) {
    value = join(split(value, ':'), ":", own_command_inside);
  }
  add_folder(variables["PATH"], value_of("ALLOT_COMMANDS"), true);
  add_folder(variables["PATH"], std::string{own_programs_inside}, false);
  if (!list_directory(std::string{driver_libraries}).empty()) {
    add_folder(variables["LD_LIBRARY_PATH"], std::string{driver_libraries}, false);
  }
  std::vector<std::string> inside;
  inside.reserve(variables.size());
  for (const auto& [name, value] : variables) {
    inside.push_back(fmt::format("{}={}", name, value));
  }
  return inside;
}

}  // namespace

Result<> enter_container(const ContainerFiles& files) {
  const ContainerReport container = TRY(await_report(files));
  const std::string directory =
      environment_variable(start_directory_variable).value_or(current_directory().value_or("/"));
  std::ignore = sibling_program("allot");  // while /proc/self/exe still leads there
  TRY(join_namespaces(container));
  if (::chdir(directory.c_str()) != 0) {
    Error error = fail_errno("enter the directory", directory).error();
    error.remedy = "mount it, or start in one that the image has";
    return fail(std::move(error));
  }
  ::unsetenv(start_directory_variable);
  ::setenv("PWD", directory.c_str(), 1);
  std::vector<std::string> outside;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    outside.emplace_back(*entry);
  }
  ::clearenv();
  for (const auto& [name, value] : variables_in(environment_inside(outside, container))) {
    ::setenv(name.c_str(), value.c_str(), 1);
  }
  return {};
}

}  // namespace allot::worker
