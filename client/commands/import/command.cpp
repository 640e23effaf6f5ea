#include <fcntl.h>
#include <unistd.h>

#include "client/commands/entries.h"
#include "client/commands/import/import.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot {
namespace {

Result<> write_new_file(const std::string& path, std::string_view text) {
  if (path_exists(path)) {
    return fail({.cause = fmt::format("{} exists already", in_quotes(path)), .remedy = "remove it, or name another"});
  }
  const Fd file = TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0644));
  Result<> written = within(path, write_all(file.get(), text));
  if (!written) {
    ::unlink(path.c_str());  // part of a site file may well be a valid one
  }
  return written;
}

class ConfigImportCommand : public Command {
  Usage usage() override {
    return {
        .operands = "SLURM_CONF",
        .description =
            "It also reads the file's includes, and the gres.conf beside it. It prints the site file, and lists on "
            "standard error what it could not carry over. It needs no cluster, and applies nothing.",
        .options = {honoured("-o --output", "FILE", "Write the site file there, if no such file exists",
                             store(output_)),
                    honoured("--hardware", "", "Also give nodes their `hardware`, which `allot up` pretends to have",
                             assign(request_.with_hardware, true))},
        .examples = {{"allot config import /etc/slurm/slurm.conf -o site.toml"},
                     {"allot config import --hardware slurm.conf -o try.toml", "To try the site on one host"}}};
  }

  Result<int> run(const CommandLine& line) override {
    if (line.operands.size() != 1) {
      return bad_usage("name one slurm.conf");
    }
    request_.path = line.operands.front();
    request_.working_directory = TRY(current_directory());
    const auto read = [](const std::string& path) { return read_file(path, importing::most_conf_bytes); };
    const importing::Imported imported = TRY(importing::import_slurm(request_, read));
    if (output_.empty() || output_ == "-") {
      print_text(imported.site);
    } else {
      TRY(write_new_file(output_, imported.site));
    }
    if (!imported.report.empty()) {
      tell("Not carried over, or not in full:");
    }
    for (const std::string& remark : imported.report) {
      tell(remark);
    }
    return 0;
  }

  importing::Request request_;
  std::string output_;
};

}  // namespace

CommandEntry config_import_command() {
  return command<ConfigImportCommand>("config import", "Make a site file from Slurm's configuration");
}

}  // namespace allot
