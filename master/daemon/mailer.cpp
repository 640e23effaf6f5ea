#include "master/daemon/mailer.h"

#include "common/system/log.h"
#include "master/core/effects/mail.h"

namespace allot {
namespace {

constexpr std::size_t most_mail_queued = 10'000;
constexpr std::size_t most_deliveries = 4;
constexpr Duration longest_delivery = std::chrono::minutes{2};

}  // namespace

void Mailer::post(Mail mail) {
  if (queue_.size() >= most_mail_queued) {
    log::warning("mail to {} was dropped: {} are waiting for sendmail", mail.to, queue_.size());
    return;
  }
  if (stand_in_ && mail.sendmail == SiteMail{}.sendmail) {
    mail.sendmail = *stand_in_;
  }
  queue_.push_back(std::move(mail));
  deliver_queued();
}

void Mailer::deliver_queued() {
  for (; !queue_.empty() && deliveries_.size() < most_deliveries; queue_.pop_front()) {
    const Mail& mail = queue_.front();
    const auto report = [to = mail.to](const auto& outcome) {
      if (!outcome) {
        log::warning("mail to {} was dropped: {}", to, outcome.error().cause);
      }
    };
    report(deliveries_.start({.spawn = {.arguments = {mail.sendmail, "-oi", "-t"}},
                              .input = as_message(mail),
                              .timeout = longest_delivery,
                              .on_end = [this, report](const Result<std::string>& outcome) {
                                report(outcome);
                                deliver_queued();
                              }}));
  }
}

}  // namespace allot
