#include "worker/container/runtime.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot::worker {
namespace {

// In CSV, which takes any path.
std::string csv_field(std::string_view text) {
  std::string field = "\"";
  for (const char letter : text) {
    field.append(letter == '"' ? 2 : 1, letter);
  }
  return field + '"';
}

}  // namespace

Result<std::unique_ptr<Runtime>> Runtime::of(const ContainerOrder& order, const ContainerFiles& files) {
  return base_name(order.runtime) == "podman" ? make_podman(order, files) : make_apptainer(order, files);
}

// It gets the job's variables, for proxies and logins to registries, but not those that would change how it runs.
Runtime::Runtime(const ContainerOrder& order, const ContainerFiles& files) : order_(order), state_(files.state()) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment{*entry};
    if (!assignment.starts_with("LD_") && !assignment.starts_with("DBUS_")) {
      environment_.emplace_back(assignment);
    }
  }
  set_variable("PATH", program_folder() + ":/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin");
  set_variable("TMPDIR", state_);
  set_variable("XDG_RUNTIME_DIR", state_);
}

std::string Runtime::program_folder() const {
  std::error_code missing;
  return parent_of(std::filesystem::canonical(order_.runtime, missing).string());
}

void Runtime::set_variable(const std::string& name, const std::string& value) {
  std::erase_if(environment_, [&](const std::string& entry) { return entry.starts_with(name + '='); });
  environment_.push_back(name + '=' + value);
}

Result<Process> Runtime::start(std::vector<std::string> arguments, int input, int output) {
  const Fd log = TRY(open_file(state_ + "/log", O_WRONLY | O_CREAT | O_APPEND));
  return Process::start({.arguments = std::move(arguments),
                         .environment = environment_,
                         .descriptors = {input, output, log.get()},
                         .directory = "/"});
}

Result<std::string> Runtime::run(std::vector<std::string> arguments, int input) {
  Pipe output = TRY(make_pipe());
  Process process = TRY(start(std::move(arguments), input, output.write.get()));
  output.write.reset();
  std::string text = TRY(read_all(output.read.get(), "the runtime's output"));
  if (process.wait() != 0) {
    return fail(last_words());
  }
  return text;
}

Error Runtime::last_words() const {
  constexpr std::size_t longest = longest_failure - 300;  // the image's name goes before them
  std::string said = join(words(read_file(state_ + "/log").value_or("")), " ");
  if (said.size() > longest) {
    said = "..." + said.substr(said.size() - longest);
  }
  return {.cause = fmt::format("{}: {}", base_name(order_.runtime), said.empty() ? "it ended without a word" : said)};
}

std::string mount_option(const Mount& mount) {
  return fmt::format("--mount=type=bind,{},{}{}", csv_field("source=" + mount.from),
                     csv_field("destination=" + mount.to), mount.read_only ? ",ro" : "");
}

bool is_beneath(const std::string& path, const std::string& folder) { return path.starts_with(folder + '/'); }

}  // namespace allot::worker
