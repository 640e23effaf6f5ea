#include "client/output/editor.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/process.h"

namespace allot {
namespace {

Result<std::string> run_editor(const std::string& path) {
  const std::string editor = environment_variable("VISUAL").value_or(environment_variable("EDITOR").value_or("vi"));
  Process process = TRY(Process::start({.arguments = {"/bin/sh", "-c", editor + " \"$1\"", "sh", path}}));
  // The terminal's interrupt is the editor's to answer.
  const auto on_interrupt = std::signal(SIGINT, SIG_IGN);
  const int status = process.wait();
  std::signal(SIGINT, on_interrupt);
  if (status != 0) {
    return fail("the editor '{}' exited with {}", editor, status);
  }
  return read_file(path, limits::site_file_bytes);
}

}  // namespace

Result<> edit_in_editor(std::string_view text, std::string_view suffix,
                        const std::function<Result<>(const std::string& edited)>& apply) {
  std::string path = fmt::format("{}/allot-draft-XXXXXX{}", environment_variable("TMPDIR").value_or("/tmp"), suffix);
  const Fd file{::mkstemps(path.data(), static_cast<int>(suffix.size()))};
  if (!file) {
    return fail_errno("create", path);
  }
  TRY(write_all(file.get(), text));
  const Result<std::string> edited = run_editor(path);
  if (const Result<> applied = edited ? apply(*edited) : fail(edited.error()); !applied) {
    return fail({.cause = applied.error().line(), .remedy = fmt::format("your version is kept in {}", path)});
  }
  ::unlink(path.c_str());
  return {};
}

}  // namespace allot
