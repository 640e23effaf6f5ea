#include "worker/container/own_commands.h"

#include <algorithm>
#include <filesystem>

#include "common/model/container_names.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::worker {
namespace {

// The loader is among the scripts, since a program looks for its siblings where /proc/self/exe is.
constexpr std::string_view loader_script = R"(#!/bin/sh
exec /.allot/bin/ld.so --library-path /.allot-node/lib "/.allot-node${0#/.allot}" "$@"
)";

std::string dialect_folders() { return parent_of(parent_of(sibling_program("allot"))) + "/libexec/allot"; }

std::string entrypoint_script(const LocalImage& image) {
  return fmt::format("#!/bin/sh\n[ $# != 0 ] || set -- {}\nexec {} \"$@\"\n", join(image.command, " ", shell_quoted),
                     join(image.entrypoint, " ", shell_quoted));
}

Result<> copy_into(const std::string& from, const std::string& to, std::filesystem::copy_options how) {
  std::error_code error;
  std::filesystem::copy(from, to, how, error);
  return error ? fail("cannot copy {}: {}", from, error.message()) : Result<>{};
}

Result<> provide_program(const std::string& name, const std::string& programs, Runtime& runtime,
                         std::vector<Mount>& mounts) {
  const auto mount = [&](std::string_view from, std::string to) {
    if (std::ranges::count(mounts, to, &Mount::to) == 0) {
      mounts.push_back({.from = std::string{from}, .to = std::move(to), .read_only = true});
    }
  };
  TRY(replace_file(path_from(programs, name), loader_script, 0755));
  mount(sibling_program(name), "/.allot-node/bin/" + name);
  // "libc.so.6 => /lib/libc.so.6 (0x7f...)", and for the loader "/lib64/ld-linux-x86-64.so.2 (0x7f...)"
  const std::string loaded = TRY(runtime.run({"/usr/bin/env", "ldd", sibling_program(name)}));
  for (const std::string_view line : lines_of(loaded)) {
    const std::string_view entry = trim(line.substr(0, line.rfind(" (")));
    if (const std::size_t arrow = entry.find(" => /"); entry.starts_with('/')) {
      TRY(copy_into(std::string{entry.substr(0, arrow)}, programs + "/ld.so",
                    std::filesystem::copy_options::overwrite_existing));
    } else if (arrow != std::string_view::npos) {
      mount(entry.substr(arrow + 4), path_from("/.allot-node/lib", entry.substr(0, arrow)));
    }
  }
  return {};
}

}  // namespace

Result<std::vector<Mount>> provide_own_commands(const std::string& folder, const LocalImage& image, Runtime& runtime) {
  using std::filesystem::copy_options;
  const std::string programs = folder + "/bin";
  TRY(make_directories(programs, 0755));
  TRY(replace_file(path_from(programs, base_name(container_entrypoint)), entrypoint_script(image), 0755));
  TRY(copy_into(sibling_program("allot-rsh"), programs, copy_options::none));
  std::vector<Mount> mounts{{.from = folder, .to = "/.allot", .read_only = true}};
  for (const char* name : {"allot", "allot-stream"}) {
    TRY(provide_program(name, programs, runtime, mounts));
  }
  // Their links lead to the script in one tree, and to the program in the other.
  if (path_exists(dialect_folders())) {
    TRY(make_directories(folder + "/libexec", 0755));
    TRY(copy_into(dialect_folders(), folder + "/libexec/allot", copy_options::recursive | copy_options::copy_symlinks));
    mounts.push_back({.from = dialect_folders(), .to = "/.allot-node/libexec/allot", .read_only = true});
  }
  return mounts;
}

std::string own_command_inside(const std::string& path) {
  static const std::string dialects = dialect_folders();
  if (is_beneath(path, dialects)) {
    return "/.allot/libexec/allot" + path.substr(dialects.size());
  }
  const bool is_own = path == sibling_program("allot") || path == sibling_program("allot-rsh");
  return is_own ? path_from(own_programs_inside, base_name(path)) : path;
}

}  // namespace allot::worker
