#include "client/commands/cluster/site_file.h"

#include <unistd.h>

#include "client/output/table.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/site/site.h"
#include "common/system/files.h"
#include "common/text/strings.h"

namespace allot {

Result<std::string> read_site_file(const std::string& path) {
  const bool piped = path == "-";
  std::string text = TRY(piped ? read_all(STDIN_FILENO, "standard input", limits::site_file_bytes)
                               : read_file(path, limits::site_file_bytes));
  TRY(within(piped ? "standard input" : path, parse_site(text)));
  return text;
}

void print_site_changes(const api::SiteChanges& changes) {
  for (const std::string& change : changes.changes) {
    print_line("{}", printable(change));
  }
  if (changes.stranded.empty()) {
    return;
  }
  Table table{{{.title = "ID"}, {.title = "USER"}, {.title = "REASON"}}};
  for (const Stranded& job : changes.stranded) {
    table.add({fmt::format("{}", job.job), job.user, job.reason});
  }
  const std::string heading =
      counted(changes.stranded.size() + changes.more_stranded, "queued job") +
      (changes.more_stranded == 0 ? " could then never run:" : " could then never run, of which these are the first:");
  print_text(fmt::format("\n{}\n{}\n", painted(heading, Colour::yellow), table.text()));
}

}  // namespace allot
