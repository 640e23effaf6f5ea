#include "common/system/socket_path.h"

#include <fcntl.h>
#include <sys/un.h>

#include "common/model/try.h"
#include "common/system/files.h"

namespace allot {

Result<SocketPath> SocketPath::to(const std::string& path) {
  if (path.size() < sizeof sockaddr_un::sun_path) {
    return SocketPath{path, Fd{}};
  }
  Fd directory = TRY(open_file(parent_of(path), O_PATH | O_DIRECTORY));
  std::string text = fmt::format("/proc/self/fd/{}/{}", directory.get(), base_name(path));
  return SocketPath{std::move(text), std::move(directory)};
}

}  // namespace allot
