// Preloaded into a test's daemons. Each fault is on while a file of its name is in the folder FAULTS.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pwd.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define IS_ON(name) is_there(FAULTS "/" name)

static int is_there(const char* path) {
  const int before = errno;
  const int there = access(path, F_OK) == 0;
  errno = before;
  return there;
}

int clock_gettime(clockid_t which, struct timespec* now) {
  const int result = syscall(SYS_clock_gettime, which, now);
  if (result == 0 && which == CLOCK_REALTIME) {
    now->tv_sec += 3600 * (IS_ON("clock-ahead") - IS_ON("clock-behind"));
  }
  return result;
}

int getpwuid_r(uid_t uid, struct passwd* entry, char* buffer, size_t size, struct passwd** found) {
  if (IS_ON("accounts-fail")) {
    *found = NULL;
    return EIO;
  }
  return ((__typeof__(&getpwuid_r))dlsym(RTLD_NEXT, "getpwuid_r"))(uid, entry, buffer, size, found);
}

int statvfs(const char* path, struct statvfs* status) {
  while (IS_ON("disk-hangs")) {
    usleep(10000);
  }
  return ((__typeof__(&statvfs))dlsym(RTLD_NEXT, "statvfs"))(path, status);
}

struct epoll_event;
int epoll_wait(int epoll, struct epoll_event* events, int most, int timeout) {
  const int ready = ((__typeof__(&epoll_wait))dlsym(RTLD_NEXT, "epoll_wait"))(epoll, events, most, timeout);
  while (__builtin_strcmp(program_invocation_short_name, "allot-supervisor") == 0 && IS_ON("supervisors-hang")) {
    usleep(10000);
  }
  return ready;
}
