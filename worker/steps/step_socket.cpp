#include "worker/steps/step_socket.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/host.h"
#include "worker/host/ownership.h"

namespace allot::worker {
namespace {

constexpr std::size_t bytes_before_offer = 1U << 20U;

}  // namespace

StepSocket::~StepSocket() {
  if (!path_.empty()) {
    ::unlink(path_.c_str());
  }
}

void StepSocket::note(const steps::Packet& packet) {
  bytes_since_offer_ += packet.message && !stream_ ? packet.message->size() : 0;
  is_quiet_ = is_quiet_ || (packet.probe && stream_);
}

bool StepSocket::send(steps::Packet& packet) {
  note(packet);
  if (stream_ && !is_quiet_) {
    stream_->send(encode(packet));
    return true;
  }
  if (bytes_since_offer_ >= bytes_before_offer) {
    bytes_since_offer_ = 0;
    packet.socket = listener_ || listen() ? path_ : "";
  }
  return false;
}

bool StepSocket::take_loss() {
  const bool is_lost = std::exchange(is_quiet_, false) || (stream_ && stream_->has_failed());
  if (is_lost) {
    stream_.reset();
  }
  return is_lost;
}

Result<> StepSocket::listen() {
  path_ = path_.empty() ? fmt::format("{}/step-{:x}", job_.run_directory(), random_number()) : path_;
  Fd listener = TRY(listen_unix(path_, 0600));
  TRY(give_to(job_.identity().account, path_));
  listener_ = std::move(listener);
  watch_ = loop_.watch(listener_.get(), [this] { accept(); });
  return {};
}

void StepSocket::accept() {
  Fd socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
  if (!socket || stream_) {
    return;
  }
  stream_.emplace(loop_, std::move(socket), [this](const std::string& bytes) {
    if (auto packet = decode<steps::Packet>(bytes)) {
      on_packet_(*std::move(packet));
    }
  });
}

}  // namespace allot::worker
