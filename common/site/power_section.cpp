#include "common/model/try.h"
#include "common/site/sections.h"
#include "common/site/settings.h"
#include "common/text/strings.h"

namespace allot::settings {
namespace {

Result<std::string> power_command(const Setting& setting) {
  std::string command{trim(TRY(text(setting)))};
  if (command.empty()) {
    return refuse(setting, {.cause = "is empty", .remedy = "give a command that acts on $ALLOT_NODE"});
  }
  return command;
}

}  // namespace

Result<SitePower> power(const Setting& table) {
  SitePower read;
  TRY(read_table(table, {
                            {"idle", read.idle, positive_duration},
                            {"sleep", read.sleep, power_command, Key::required},
                            {"wake", read.wake, power_command, Key::required},
                            {"nodes", read.nodes, selector},
                            {"timeout", read.timeout, positive_duration},
                        }));
  return read;
}

}  // namespace allot::settings
