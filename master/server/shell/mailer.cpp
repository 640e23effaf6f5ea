#include "master/server/shell/mailer.h"

#include <sys/mman.h>
#include <unistd.h>

#include "common/system/files.h"
#include "common/system/log.h"
#include "common/vocabulary/try.h"
#include "master/server/core/letters.h"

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
  queue_.push_back(std::move(mail));
}

void Mailer::advance(Time now) {
  while (!deliveries_.empty() && deliveries_.front().deadline <= now) {
    log::warning("mail to {} was dropped: sendmail took too long", deliveries_.front().to);
    deliveries_.pop_front();
  }
  for (; !queue_.empty() && deliveries_.size() < most_deliveries; queue_.pop_front()) {
    if (const auto started = start(queue_.front(), now); !started) {
      log::warning("mail to {} was dropped: {}", queue_.front().to, started.error().cause);
    }
  }
}

Result<> Mailer::start(const Mail& mail, Time now) {
  // A file, since a pipe could fill and block us.
  const Fd message{::memfd_create("mail", MFD_CLOEXEC)};
  TRY(write_all(message.get(), as_message(mail)));
  ::lseek(message.get(), 0, SEEK_SET);
  const Spawn spawn{.arguments = {mail.sendmail, "-oi", "-t"},
                    .descriptors = {message.get(), -1, STDERR_FILENO},
                    .own_session = true};
  Process sendmail = TRY(Process::start(spawn));
  const auto delivery = deliveries_.insert(deliveries_.end(), {std::move(sendmail), mail.to, now + longest_delivery});
  delivery->watch = loop_.watch(delivery->sendmail.fd(), [this, delivery] {
    delivery->watch = {};
    if (const int status = delivery->sendmail.wait(); status != 0) {
      log::warning("mail to {} failed: sendmail ended with status {}", delivery->to, status);
    }
    deliveries_.erase(delivery);
  });
  return {};
}

std::optional<Time> Mailer::wake_at() const {
  return deliveries_.empty() ? std::nullopt : std::optional{deliveries_.front().deadline};
}

}  // namespace allot
