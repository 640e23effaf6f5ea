#include "master/daemon/mailer.h"

#include "common/site/site.h"
#include "common/system/files.h"

namespace allot {
namespace {

constexpr Duration longest_delivery = std::chrono::minutes{2};

}  // namespace

void Mailer::deliver(Delivery delivery) {
  const std::string sendmail = stand_in_ && delivery.sendmail == SiteMail{}.sendmail ? *stand_in_ : delivery.sendmail;
  // Through the shell, since starting a program waits until it is loaded, and this one may be on a mount that hangs.
  run(delivery.id, BackgroundCommand{.spawn = {.arguments = {"/bin/sh", "-c", R"(exec "$0" -oi -t)", sendmail}},
                                     .input = std::move(delivery.message),
                                     .timeout = longest_delivery,
                                     .name = base_name(sendmail)});
}

}  // namespace allot
