#include "master/daemon/mailer.h"

#include "common/site/site.h"
#include "common/system/files.h"

namespace allot {
namespace {

constexpr Duration longest_delivery = std::chrono::minutes{2};

}  // namespace

void Mailer::deliver(Delivery delivery) {
  const std::string sendmail = stand_in_ && delivery.sendmail == SiteMail{}.sendmail ? *stand_in_ : delivery.sendmail;
  const auto answer = [this, id = delivery.id](Result<std::string> outcome) {
    answers_.push_back({id, std::move(outcome)});
  };
  // Through the shell, since starting a program waits until it is loaded, and this one may be on a mount that hangs.
  const auto started = commands_.start({.spawn = {.arguments = {"/bin/sh", "-c", R"(exec "$0" -oi -t)", sendmail}},
                                        .input = std::move(delivery.message),
                                        .timeout = longest_delivery,
                                        .name = base_name(sendmail),
                                        .on_end = answer});
  if (!started) {
    answer(fail(started.error()));
  }
}

}  // namespace allot
