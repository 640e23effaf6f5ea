#include "master/daemon/sender.h"

#include "common/site/site.h"
#include "common/system/files.h"

namespace allot {
namespace {

constexpr Duration longest_delivery = std::chrono::minutes{2};
constexpr Duration longest_post = std::chrono::seconds{15};

}  // namespace

void Sender::deliver(Delivery delivery) {
  if (!delivery.webhook.empty()) {
    // On its input, the URL is in no process listing.
    run(delivery.id, BackgroundCommand{.spawn = {.arguments = {sibling_program("allot-post")}},
                                       .input = fmt::format("{}\n{}", delivery.webhook, delivery.message),
                                       .timeout = longest_post});
    return;
  }
  const std::string sendmail = stand_in_ && delivery.sendmail == SiteMail{}.sendmail ? *stand_in_ : delivery.sendmail;
  // Through the shell, since starting a program waits until it is loaded, and this one may be on a mount that hangs.
  run(delivery.id, BackgroundCommand{.spawn = {.arguments = {"/bin/sh", "-c", R"(exec "$0" -oi -t)", sendmail}},
                                     .input = std::move(delivery.message),
                                     .timeout = longest_delivery,
                                     .name = base_name(sendmail)});
}

}  // namespace allot
