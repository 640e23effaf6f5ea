#include "tests/fuzz/engine/fuzz.h"

#include <glob.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <cerrno>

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
int __wrap_vfork() { return refuse_call(); }
int __wrap_glob() { return GLOB_NOMATCH; }
}

}  // namespace allot::fuzz
