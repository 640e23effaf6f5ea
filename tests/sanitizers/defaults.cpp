// Linked into every program and test of a sanitizer's build, by cmake/sanitizers.cmake.

extern "C" {

const char* __asan_default_options() { return "log_path=" ALLOT_SANITIZER_LOG ":handle_abort=1"; }
const char* __ubsan_default_options() { return "log_path=" ALLOT_SANITIZER_LOG ":print_stacktrace=1"; }
const char* __tsan_default_options() { return "log_path=" ALLOT_SANITIZER_LOG ":handle_abort=1:atexit_sleep_ms=0"; }

// Debian's builds of these are not instrumented, so TSan sees their threads' calls to libc but not the atomics that
// order them. They also call our instrumented copies of templates, which only a match on the whole stack catches.
const char* __tsan_default_suppressions() {
  return "called_from_lib:libzmq.so\n"
         "called_from_lib:librocksdb.so\n"
         "called_from_lib:libsodium.so\n"
         "race:libzmq.so\n"
         "race:librocksdb.so\n"
         "mutex:librocksdb.so\n";
}

#ifdef ALLOT_THREAD_SANITIZER
// TSan makes a vfork a fork, whose child could not tell the supervisor that it has started. This way it forks outright.
int vfork() { return -1; }
#endif
}
