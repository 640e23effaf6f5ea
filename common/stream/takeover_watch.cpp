#include "common/stream/takeover_watch.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <condition_variable>
#include <mutex>

#include "common/system/files.h"

namespace allot {

TakeoverWatch::TakeoverWatch(const ClusterDirectory& cluster, int socket) {
  const std::string path = cluster.epoch_file();
  const Result<std::string> epoch = read_file(path);
  if (!epoch) {
    return;
  }
  thread_ =
      std::jthread{[path, first = *epoch, own = Fd{::fcntl(socket, F_DUPFD_CLOEXEC, 0)}](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds interval{500};
        std::mutex mutex;
        std::unique_lock lock{mutex};
        std::condition_variable_any pause;
        while (!pause.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
          if (read_file(path).value_or(first) != first) {
            ::shutdown(own.get(), SHUT_RDWR);
            return;
          }
        }
      }};
}

}  // namespace allot
