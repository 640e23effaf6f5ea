#include "worker/supervisor/doctor_probe.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/protocol/diagnostics.h"
#include "common/system/files.h"
#include "common/system/tcp.h"
#include "worker/host/identity.h"

namespace allot::worker {
namespace {

Megabytes free_at(const std::string& path) {
  struct statvfs disk{};
  const auto bytes = ::statvfs(path.c_str(), &disk) == 0 ? std::uint64_t{disk.f_bavail} * disk.f_frsize : 0;
  return Megabytes{static_cast<std::int64_t>(bytes >> 20U)};
}

diagnostics::DirectoryAccess look_at(const diagnostics::Questions& questions) {
  using enum diagnostics::DirectoryAccess;
  if (::chdir(questions.directory.c_str()) != 0) {
    return errno == EACCES ? denied : missing;
  }
  if (questions.marker.empty()) {
    return present;
  }
  return path_exists(questions.marker) ? shared : separate;
}

}  // namespace

Result<> answer_probe(const std::string& records_directory, const std::string& scratch_directory) {
  const auto probe = TRY(decode<diagnostics::Probe>(TRY(read_all(STDIN_FILENO, "the probe"))));
  diagnostics::NodeAnswers answers{.free_for_records = free_at(records_directory),
                                   .free_scratch = free_at(scratch_directory)};
  for (const diagnostics::Login& login : probe.questions.logins) {
    const auto account = find_account(login.name);
    if (!account && account.error().fault != Fault::not_found) {
      return fail(account.error());
    }
    if (const auto uid = account ? std::optional{account->uid} : std::nullopt; uid != login.uid) {
      answers.differing.push_back({login.name, uid});
    }
  }
  if (!probe.relay.empty()) {
    const Result<Fd> relay = connect_tcp(split_address(probe.relay), std::chrono::seconds{2});
    answers.relay_failure = relay ? "" : relay.error().cause;
  }
  if (const auto identity = Identity::of(probe.asker);
      !probe.questions.directory.empty() && identity && identity->assume()) {
    answers.directory = look_at(probe.questions);
  }
  return write_all(STDOUT_FILENO, encode(answers));
}

}  // namespace allot::worker
