#include "worker/steps/streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "common/model/try.h"

namespace allot::worker {
namespace {

constexpr std::int64_t leftover_bytes = 16 << 20;

Result<StreamEnds> handed_over(Fd ours, Fd theirs, const Account& owner) {
  if (owner.uid != own_uid() && ::fchown(theirs.get(), std::to_underlying(owner.uid), static_cast<gid_t>(-1)) != 0) {
    return fail_errno("hand over", "a stream");
  }
  set_nonblocking(ours.get());
  return StreamEnds{std::move(ours), std::move(theirs)};
}

}  // namespace

Result<StreamEnds> pipe_to_task(const Account& owner) {
  auto pipe = TRY(make_pipe());
  return handed_over(std::move(pipe.write), std::move(pipe.read), owner);
}

Result<StreamEnds> pipe_from_task(const Account& owner) {
  auto pipe = TRY(make_pipe());
  return handed_over(std::move(pipe.read), std::move(pipe.write), owner);
}

Result<StreamEnds> terminal_for_task(const Account& owner, steps::Resize size) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Fd ours{::posix_openpt(flags)};
  std::array<char, 64> name{};
  if (!ours || ::unlockpt(ours.get()) != 0 || ::ptsname_r(ours.get(), name.data(), name.size()) != 0) {
    return fail_errno("make", "a terminal");
  }
  Fd theirs{::open(name.data(), flags)};
  if (!theirs) {
    return fail_errno("open", name.data());
  }
  resize_terminal(ours.get(), size);
  return handed_over(std::move(ours), std::move(theirs), owner);
}

void resize_terminal(int ours, steps::Resize size) {
  const winsize window{.ws_row = static_cast<unsigned short>(size.rows),
                       .ws_col = static_cast<unsigned short>(size.columns)};
  ::ioctl(ours, TIOCSWINSZ, &window);
}

TaskInput::TaskInput(EventLoop& loop, Fd fd, bool is_terminal)
    : fd_(std::move(fd)),
      is_terminal_(is_terminal),
      watch_(loop.watch(fd_.get(), [this] { write_some(); }, {.read = false})) {}

void TaskInput::push(Chunk chunk) {
  if (fd_) {
    chunks_.push_back(std::move(chunk));
    write_some();
  }
}

void TaskInput::close() {
  watch_ = {};
  fd_.reset();
  chunks_.clear();
}

void TaskInput::write_some() {
  while (!chunks_.empty()) {
    const auto rest = std::string_view{*chunks_.front()}.substr(written_);
    if (rest.empty() && is_terminal_) {
      // A terminal has no end but the key for it: once to finish a line, and once more.
      constexpr std::array<char, 2> keys{CEOF, CEOF};
      std::ignore = ::write(fd_.get(), keys.data(), keys.size());
    }
    const auto taken = rest.empty() ? 0 : ::write(fd_.get(), rest.data(), rest.size());
    if (taken < 0 && errno == EAGAIN) {
      break;
    }
    if (taken <= 0) {
      close();
      return;
    }
    written_ += static_cast<std::size_t>(taken);
    if (written_ == chunks_.front()->size()) {
      chunks_.pop_front();
      written_ = 0;
    }
  }
  watch_.want({.read = false, .write = !chunks_.empty()});
}

void TaskOutputs::add(Fd fd, std::uint32_t rank, bool is_error) {
  const auto source = outputs_.insert(outputs_.end(), {.fd = std::move(fd), .rank = rank, .is_error = is_error});
  source->watch = loop_.watch(source->fd.get(), [this, source] { enqueue(source); });
}

void TaskOutputs::enqueue(Place source) {
  source->watch.want({.read = false});
  if (!std::exchange(source->ready, true)) {
    ready_.push_back(source);
  }
}

std::optional<steps::Output> TaskOutputs::take() {
  std::array<char, steps::chunk_bytes> buffer;
  while (!ready_.empty()) {
    const auto source = ready_.front();
    ready_.pop_front();
    source->ready = false;
    const auto got = source->bytes_left.value_or(1) > 0 ? ::read(source->fd.get(), buffer.data(), buffer.size()) : 0;
    if (got < 0 && errno == EAGAIN && !cut_off_) {
      source->watch.want({});
      continue;
    }
    steps::Output output{.rank = source->rank, .is_error = source->is_error};
    if (got <= 0) {  // a terminal ends with EIO
      outputs_.erase(source);
      return output;
    }
    output.bytes.assign(buffer.data(), static_cast<std::size_t>(got));
    if (source->bytes_left) {
      *source->bytes_left -= got;
    }
    if (cut_off_ || output.bytes.size() == buffer.size()) {
      enqueue(source);
    } else {
      source->watch.want({});
    }
    return output;
  }
  return std::nullopt;
}

void TaskOutputs::limit_leftovers() {
  for (auto& source : outputs_) {
    source.bytes_left = leftover_bytes;
  }
}

void TaskOutputs::cut_off() {
  cut_off_ = true;
  for (auto source = outputs_.begin(); source != outputs_.end(); ++source) {
    enqueue(source);
  }
}

}  // namespace allot::worker
