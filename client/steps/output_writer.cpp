#include "client/steps/output_writer.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>

namespace allot {
namespace {

// Gives errno, or 0. Another process may have made the descriptor non-blocking.
int write_blocking(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    if (const ssize_t written = ::write(fd, bytes.data(), bytes.size()); written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN || errno == EINTR) {
      pollfd wanted{.fd = fd, .events = POLLOUT};
      ::poll(&wanted, 1, -1);
    } else {
      return errno;
    }
  }
  return 0;
}

}  // namespace

struct OutputWriter::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::pair<int, std::string>> chunks;
  std::size_t backlog = 0;
  int failure = 0;
  bool closed = false;
  Fd progress{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};

  void write_until_closed() {
    std::set<int> broken;
    std::unique_lock lock{mutex};
    while (changed.wait(lock, [&] { return closed || !chunks.empty(); }), !closed) {
      const auto [fd, bytes] = std::move(chunks.front());
      chunks.pop_front();
      lock.unlock();
      const int code = broken.contains(fd) ? 0 : write_blocking(fd, bytes);
      lock.lock();
      if (code != 0) {
        broken.insert(fd);
        failure = failure != 0 ? failure : code;
      }
      backlog -= bytes.size();
      ::eventfd_write(progress.get(), 1);
    }
  }
};

OutputWriter::OutputWriter(EventLoop& loop)
    : queue_(std::make_shared<Queue>()),
      watch_(loop.watch(queue_->progress.get(),
                        [fd = queue_->progress.get()] {
                          eventfd_t count = 0;
                          ::eventfd_read(fd, &count);
                        })),
      thread_([queue = queue_] { queue->write_until_closed(); }) {}

OutputWriter::~OutputWriter() {
  std::unique_lock lock{queue_->mutex};
  queue_->closed = true;
  const bool may_be_stuck = queue_->backlog > 0;
  lock.unlock();
  queue_->changed.notify_one();
  if (may_be_stuck) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

void OutputWriter::print(int fd, std::string bytes) {
  if (!bytes.empty()) {
    const std::scoped_lock lock{queue_->mutex};
    queue_->backlog += bytes.size();
    queue_->chunks.emplace_back(fd, std::move(bytes));
    queue_->changed.notify_one();
  }
}

std::size_t OutputWriter::backlog() const {
  const std::scoped_lock lock{queue_->mutex};
  return queue_->backlog;
}

int OutputWriter::failure() const {
  const std::scoped_lock lock{queue_->mutex};
  return queue_->failure;
}

}  // namespace allot
