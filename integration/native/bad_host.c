// Preloaded into allot-master: its directory seems to be on NFS, and for every user but root the account database does
// what the name of a file in $BAD_HOST says.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

static int is_master(void) { return strcmp(program_invocation_short_name, "allot-master") == 0; }

static int told_to(const char* name) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("BAD_HOST"), name);
  return is_master() && access(path, F_OK) == 0;
}

int getpwuid_r(uid_t uid, struct passwd* entry, char* buffer, size_t size, struct passwd** found) {
  while (uid != 0 && told_to("hang")) {
    fputs("a lookup hangs\n", stderr);
    usleep(200000);
  }
  if (uid != 0 && (told_to("fail") || told_to("forget"))) {
    *found = NULL;
    return told_to("fail") ? EIO : 0;
  }
  return ((__typeof__(&getpwuid_r))dlsym(RTLD_NEXT, "getpwuid_r"))(uid, entry, buffer, size, found);
}

int statfs(const char* path, struct statfs* facts) {
  const int result = ((int (*)(const char*, struct statfs*))dlsym(RTLD_NEXT, "statfs"))(path, facts);
  if (is_master()) {
    facts->f_type = 0x6969;
  }
  return result;
}
