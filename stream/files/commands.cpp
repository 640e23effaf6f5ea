#include "stream/files/commands.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "stream/files/kept.h"
#include "stream/files/pack.h"
#include "stream/files/run_transfer.h"
#include "stream/files/spool.h"

namespace allot::stream {
namespace {

using Warnings = std::vector<std::string>;

// Nobody would hear of what it did after its parent had gone.
template <class Order>
Result<Order> read_order() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  return decode<Order>(TRY(read_all(STDIN_FILENO, "the order", SIZE_MAX)));
}

int answer_with(const Result<Warnings>& done) {
  const FileAnswer answer = done ? FileAnswer{.warnings = *done} : FileAnswer{.error = done.error()};
  return write_all(STDOUT_FILENO, encode(answer)) && done ? 0 : 1;
}

Result<Warnings> pack_as_ordered() { return pack(TRY(read_order<PackOrder>())); }

Result<Warnings> discard_as_ordered() {
  const PackOrder order = TRY(read_order<PackOrder>());
  TRY(release_bundle(ClusterDirectory{order.cluster_directory}, {.bundle = order.bundle}));
  return {};
}

Result<Warnings> fetch_as_ordered() {
  TRY(take_kept(TRY(read_order<FetchOrder>())));
  return {};
}

}  // namespace

int pack_command(std::span<char* const> /*operands*/) { return answer_with(pack_as_ordered()); }

int discard_command(std::span<char* const> /*operands*/) { return answer_with(discard_as_ordered()); }

int fetch_command(std::span<char* const> /*operands*/) { return answer_with(fetch_as_ordered()); }

int transfer_command(std::span<char* const> /*operands*/) {
  const auto tell = [](const worker::TransferReport& report) {
    const std::string bytes = encode(report);
    std::ignore = ::pwrite(STDOUT_FILENO, bytes.data(), bytes.size(), 0);
  };
  const Result<worker::TransferOrder> order = read_order<worker::TransferOrder>();
  Progress progress{[&](const std::string& line) { tell({.activity = worker::abridged(line)}); }};
  const worker::TransferReport last =
      order ? carry_out(*order, progress) : worker::TransferReport{.is_last = true, .failure = order.error().line()};
  progress.clear();
  tell(last);
  return 0;
}

}  // namespace allot::stream
