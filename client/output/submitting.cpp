#include "client/output/submitting.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <map>

#include "client/output/console.h"

namespace allot {
namespace {

volatile std::sig_atomic_t caught_signal = 0;
// Once it is set, a signal ends the process at once, with these words.
const char* volatile words_at_signal = nullptr;

void end_by(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_interruption(int signal) {
  caught_signal = signal;
  if (const char* text = words_at_signal; text != nullptr) {
    std::ignore = ::write(STDERR_FILENO, text, std::string_view{text}.size());
    end_by(signal);
  }
}

// While it lives, the signals that would end the process are only noted, and a closed pipe is a failed write.
class Interruptions {
 public:
  explicit Interruptions(Client& client) : client_(client) {
    client.patience().is_interrupted = [] { return caught_signal != 0; };
    handlers_before_[SIGPIPE] = std::signal(SIGPIPE, SIG_IGN);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      if (struct sigaction before{}; ::sigaction(signal, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) {
        handlers_before_[signal] = std::signal(signal, on_interruption);
      }
    }
  }
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;

  ~Interruptions() {
    for (const auto& [signal, handler] : handlers_before_) {
      std::signal(signal, handler);
    }
    words_at_signal = nullptr;
    set_last_words("");
    client_.patience().is_interrupted = nullptr;
    if (caught_signal != 0) {
      end_by(caught_signal);
    }
  }

  // Printing can block for ever, so from now on a signal must not wait for it.
  void end_with(const std::string& outcome) {
    set_last_words(outcome);
    words_ = fmt::format("{}: interrupted, but {}\n", program_invocation_short_name, outcome);
    words_at_signal = words_.c_str();
    if (caught_signal != 0) {
      std::fputs(words_.c_str(), stderr);
      words_at_signal = "";
    }
  }

 private:
  Client& client_;
  std::map<int, sighandler_t> handlers_before_;
  std::string words_;
};

std::string what_was_submitted(const std::vector<JobId>& ids) {
  return ids.size() == 1
             ? fmt::format("job {} was submitted", ids.front())
             : fmt::format("all {} jobs were submitted, from {} to {}", ids.size(), ids.front(), ids.back());
}

}  // namespace

Result<api::Submitted> submit_and_announce(Client& client, Submission submission, const OnSubmitted& announce) {
  Interruptions interruptions{client};
  Result<api::Submitted> submitted = client.submit(std::move(submission));
  if (submitted) {
    interruptions.end_with(what_was_submitted(submitted->ids));
    std::ranges::for_each(submitted->warnings, warn);
    announce(*submitted);
    flush_output();
  } else if (caught_signal != 0) {
    complain(submitted.error().line());  // the caller will not get to it
  }
  return submitted;
}

}  // namespace allot
