#include "tests/fuzz/engine/fuzz.h"

#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <sys/socket.h>

#include <cerrno>

#include "common/system/files.h"

namespace allot::fuzz {
namespace {

bool is_confined = false;

int refuse_call() {
  errno = ENOENT;
  return -1;
}

}  // namespace

Confinement::Confinement() { is_confined = true; }
Confinement::~Confinement() { is_confined = false; }

// The linker sends our calls here: see --wrap in CMakeLists.txt. No fuzzer has a use for the last three.
extern "C" {
int __real_open(const char* path, int flags, mode_t mode);
int __wrap_open(const char* path, int flags, mode_t mode) {
  return is_confined ? refuse_call() : __real_open(path, flags, mode);
}
int __wrap_connect(int /*socket*/, const sockaddr* /*address*/, socklen_t /*length*/) { return refuse_call(); }
int __wrap_posix_spawnp() { return EPERM; }
int __wrap_glob() { return GLOB_NOMATCH; }
}

std::vector<std::string> site_files() {
  std::vector<std::string> texts;
  for (const std::string& name : list_directory("integration/sites")) {
    texts.push_back(read_file("integration/sites/" + name).value());
  }
  return texts;
}

}  // namespace allot::fuzz
