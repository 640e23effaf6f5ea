#include "gateway/confine.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <ctime>
#include <vector>

#include "common/system/fd.h"
#include "common/system/host.h"
#include "common/system/system_calls.h"

namespace allot::gateway {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t own_architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t own_architecture = AUDIT_ARCH_AARCH64;
#else
#error "name this architecture, and check that its system calls are those below"
#endif

// A seccomp program, in which the first rule that matches decides.
class Filter {
 public:
  Filter() {
    load(offsetof(seccomp_data, arch));
    jump(BPF_JEQ, own_architecture, 1, 0);
    decide(SECCOMP_RET_KILL_PROCESS);
  }

  void allow(std::initializer_list<long> calls) {
    for (const long call : calls) {
      answer(call, SECCOMP_RET_ALLOW);
    }
  }

  void answer(long call, std::uint32_t action) {
    load(offsetof(seccomp_data, nr));
    jump(BPF_JEQ, static_cast<std::uint32_t>(call), 0, 1);
    decide(action);
  }

  // If the bits of `mask` in that argument are `value`. Only its low half counts, as it does for the kernel.
  void allow_if(long call, std::size_t argument, std::uint32_t value, std::uint32_t mask = UINT32_MAX) {
    load(offsetof(seccomp_data, nr));
    jump(BPF_JEQ, static_cast<std::uint32_t>(call), 0, 4);
    load(offsetof(seccomp_data, args) + (argument * sizeof(std::uint64_t)));
    code_.push_back({.code = BPF_ALU | BPF_AND | BPF_K, .k = mask});
    jump(BPF_JEQ, value, 0, 1);
    decide(SECCOMP_RET_ALLOW);
  }

  Result<> install() {
    decide(SECCOMP_RET_ERRNO | EPERM);
    const sock_fprog program{.len = static_cast<std::uint16_t>(code_.size()), .filter = code_.data()};
    if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
      return fail_errno("confine this process with seccomp");
    }
    return {};
  }

 private:
  void load(std::size_t offset) {
    code_.push_back({.code = BPF_LD | BPF_W | BPF_ABS, .k = static_cast<std::uint32_t>(offset)});
  }
  void jump(std::uint16_t test, std::uint32_t value, std::uint8_t if_so, std::uint8_t if_not) {
    code_.push_back({.code = static_cast<std::uint16_t>(BPF_JMP | test), .jt = if_so, .jf = if_not, .k = value});
  }
  void decide(std::uint32_t action) { code_.push_back({.code = BPF_RET | BPF_K, .k = action}); }

  std::vector<sock_filter> code_;
};

void allow_descriptors(Filter& filter) {
  filter.allow({SYS_read,        SYS_write,         SYS_readv,      SYS_writev,         SYS_recvfrom,
                SYS_recvmsg,     SYS_splice,        SYS_close,      SYS_ppoll,          SYS_epoll_pwait,
                SYS_epoll_ctl,   SYS_epoll_create1, SYS_eventfd2,   SYS_timerfd_create, SYS_timerfd_settime,
                SYS_pipe2,       SYS_dup,           SYS_accept,     SYS_accept4,        SYS_shutdown,
                SYS_getsockname, SYS_getpeername,   SYS_getsockopt, SYS_setsockopt});
#ifdef SYS_poll
  filter.allow({SYS_poll, SYS_epoll_wait});
#endif
  // With that flag, sending connects. And one of a pair of datagram sockets could send to any address.
  filter.allow_if(SYS_sendto, 3, 0, MSG_FASTOPEN);
  filter.allow_if(SYS_sendmsg, 2, 0, MSG_FASTOPEN);
  filter.allow_if(SYS_socketpair, 1, SOCK_STREAM, ~static_cast<std::uint32_t>(SOCK_CLOEXEC | SOCK_NONBLOCK));
  // Others of these two can have signals sent to any process.
  for (const int command : {F_GETFL, F_SETFL, F_GETFD, F_SETFD, F_DUPFD_CLOEXEC, F_SETPIPE_SZ}) {
    filter.allow_if(SYS_fcntl, 1, static_cast<std::uint32_t>(command));
  }
  filter.allow_if(SYS_ioctl, 1, FIONBIO);
  filter.allow_if(SYS_ioctl, 1, FIONREAD);
}

void allow_computing(Filter& filter) {
  filter.allow({SYS_futex,
                SYS_mmap,
                SYS_munmap,
                SYS_mremap,
                SYS_mprotect,
                SYS_madvise,
                SYS_brk,
                SYS_clock_gettime,
                SYS_gettimeofday,
                SYS_clock_nanosleep,
                SYS_nanosleep,
                SYS_sched_yield,
                SYS_sched_getaffinity,
                SYS_getrandom,
                SYS_getpid,
                SYS_gettid,
                SYS_getuid,
                SYS_geteuid,
                SYS_getgid,
                SYS_getegid,
                SYS_uname,
                SYS_rt_sigaction,
                SYS_rt_sigprocmask,
                SYS_rt_sigreturn,
                SYS_sigaltstack,
                SYS_restart_syscall,
                SYS_set_robust_list,
                SYS_exit,
                SYS_exit_group});
  filter.allow({SYS_rseq});
  filter.answer(system_calls::clone3,
                SECCOMP_RET_ERRNO | ENOSYS);  // its flags cannot be seen, and libc falls back to clone
  filter.allow_if(SYS_clone, 0, CLONE_THREAD, CLONE_THREAD);
  filter.allow_if(SYS_tgkill, 0, static_cast<std::uint32_t>(::getpid()));  // for abort()
}

// A sanitizer creates the file of its report when it has one. Nothing else can be opened, so it lacks symbols.
void allow_sanitizers_report([[maybe_unused]] Filter& filter) {
#ifdef ALLOT_SANITIZED
  filter.allow_if(SYS_openat, 2, O_WRONLY | O_CREAT | O_TRUNC);
#ifdef SYS_open
  filter.allow_if(SYS_open, 1, O_WRONLY | O_CREAT | O_TRUNC);
#endif
#endif
}

}  // namespace

Result<> confine() {
  // Without TZ, libc would look at that file again and again, and go by UTC once it cannot.
  ::setenv("TZ", ":/etc/localtime", 0);
  ::tzset();
  constexpr uid_t nobody = 65534;  // the kernel's, so that no account is needed
  if (own_uid() == root_uid && (::setgroups(0, nullptr) != 0 || ::setgid(nobody) != 0 || ::setuid(nobody) != 0)) {
    return fail_errno("become nobody, and the gateway never runs as root");
  }
  Filter filter;
  allow_descriptors(filter);
  allow_computing(filter);
  allow_sanitizers_report(filter);
  return filter.install();
}

}  // namespace allot::gateway
