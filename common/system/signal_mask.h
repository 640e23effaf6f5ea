#pragma once

#include <csignal>

namespace allot {

// Restores this thread's signal mask, which a SignalWatch does not.
class SignalMaskKeeper {
 public:
  SignalMaskKeeper() { ::pthread_sigmask(SIG_BLOCK, nullptr, &before_); }
  SignalMaskKeeper(const SignalMaskKeeper&) = delete;
  SignalMaskKeeper& operator=(const SignalMaskKeeper&) = delete;
  ~SignalMaskKeeper() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// Blocks all signals in this thread while it lives. A thread that is started meanwhile never takes one.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace allot
