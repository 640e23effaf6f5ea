#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "client/commands/entries.h"
#include "client/library/client.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/atomic_file.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

// Returns its size.
Result<std::uint64_t> copy_backup(int to, std::string_view name) {
  Client client;
  std::uint64_t offset = 0;
  for (api::BackupPiece piece; !piece.last; offset += piece.bytes.size()) {
    piece = TRY(client.call(api::ReadBackup{.offset = offset}));
    TRY(within(name, write_all(to, piece.bytes)));
  }
  return offset;
}

// A signal ends the process without running the file's destructor.
void remove_if_interrupted(const AtomicFile& output) {
  static std::string path;
  path = output.working_path();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) {
    const auto before = std::signal(signal, [](int caught) {
      ::unlink(path.c_str());
      std::signal(caught, SIG_DFL);
      std::raise(caught);
    });
    if (before == SIG_IGN) {
      std::signal(signal, SIG_IGN);
    }
  }
}

// The command writes the file, since the master may be another user, in a sandbox or on another host.
class BackupCommand : public Command {
  Usage usage() override {
    return {.operands = "FILE",
            .description =
                "For admins. The master goes on working meanwhile. The file holds the queue, the history, the site "
                "file, the cluster's keys and every job's environment, so only you can read it. It appears, or "
                "replaces an older one, only once it is whole. With -, the backup goes to stdout.",
            .examples = {{"allot backup /backup/allot-$(date +%F)"},
                         {"(umask 077; allot backup - | zstd > allot.zst)", "Compressed"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() != 1) {
      return bad_usage("name one file to write the backup to");
    }
    const std::string& file = line.operands.front();
    if (file == "-") {
      if (is_terminal(stdout)) {
        return bad_usage("a backup is not text", "name a file, or redirect the output");
      }
      TRY(copy_backup(STDOUT_FILENO, "stdout"));
      return 0;
    }
    if (struct stat facts{}; ::lstat(file.c_str(), &facts) == 0 && !S_ISREG(facts.st_mode)) {
      return fail(Error{.cause = fmt::format("{} exists, and is not a plain file", file),
                        .remedy = "name the file itself, or - for stdout"});
    }
    AtomicFile output = TRY(AtomicFile::create(file, 0600));
    remove_if_interrupted(output);
    const auto bytes = static_cast<std::int64_t>(TRY(copy_backup(output.fd(), file)));
    TRY(output.publish(Survive::power_cut));
    print_line("Backed up to {} ({}).", printable(file), format_size_roughly(megabytes_holding(bytes)));
    return 0;
  }
};

}  // namespace

CommandEntry backup_command() { return command<BackupCommand>("backup", "Save the running master's state to a file"); }

}  // namespace allot
