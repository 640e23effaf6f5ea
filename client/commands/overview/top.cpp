
#include "client/commands/entries.h"
#include "client/commands/overview/screen.h"
#include "client/library/client.h"
#include "client/output/console.h"
#include "common/model/sums.h"
#include "common/model/try.h"
#include "common/text/units.h"

namespace allot::top {
namespace {

// Calls the master without ever keeping the user from leaving.
class InterruptibleClient {
 public:
  InterruptibleClient(Client& client, Screen& screen) : client_(client), screen_(screen) {}

  template <class Request>
  Result<typename Request::Reply> call(Request request) {
    return unpack_reply<Request>(exchange({.body = std::move(request)}));
  }

 private:
  Result<api::Response> exchange(const api::Request& request) {
    TRY(client_.connect());
    TRY(client_.send(request));
    while (!screen_.left()) {
      if (auto response = TRY(client_.receive())) {
        return *std::move(response);
      }
      if (!screen_.await_readable(client_.fd(), client_.patience().tell_after) && !screen_.left()) {
        screen_.complain("Out of date: " + client_.explain_silence().cause);
      }
    }
    return fail("interrupted");
  }

  Client& client_;
  Screen& screen_;
};

Result<> add_jobs(auto& client, api::ListJobs request, api::Stage stage, std::vector<JobView>& jobs) {
  request.stage = stage;
  for (std::optional<JobId> from = JobId{}; from && jobs.size() < request.most;) {
    request.from = *from;
    api::JobPage page = TRY(client.call(request));
    for (JobView& job : page.jobs) {
      // An array may be at several stages, and is shown at its first.
      const State state = job.tally.state();
      if (stage == api::Stage::pending ? state == State::pending : stage != api::Stage::held || state == State::held) {
        jobs.push_back(std::move(job));
      }
    }
    from = page.more_from;
  }
  return {};
}

Result<Picture> take_picture(auto& client, api::ListJobs filter) {
  Picture picture{.most_listed = filter.most};
  ++filter.most;  // to know whether there are more
  picture.overview = TRY(client.call(api::ReadOverview{}));
  // The totals spare the master a search for what is not there.
  std::vector<Workload> workloads = picture.overview.workloads;
  std::erase_if(workloads,
                [&](const Workload& some) { return !filter.users.empty() && some.user != filter.users.front(); });
  const Workload all = sum_of(workloads);
  TRY(add_jobs(client, filter, api::Stage::running, picture.running));
  if (all.pending > 0) {
    TRY(add_jobs(client, filter, api::Stage::pending, picture.waiting));
  }
  if (all.held > 0) {
    TRY(add_jobs(client, filter, api::Stage::held, picture.waiting));
  }
  TRY(add_jobs(client, filter, api::Stage::ended, picture.ended));
  return picture;
}

class TopCommand : public Command {
  Usage usage() override {
    return {.description =
                "A node is drawn as its cpus, with a piece for each job that begins with its owner's initial. The "
                "keys n, s, r, w and e give the screen to one part, a brings all back, and q leaves.",
            .options = {honoured("-u --user", "NAME", "List only this user's jobs", store(user_)),
                        honoured("--every", "DURATION", "How often it is redrawn (default: 2s)",
                                 store(interval_, parse_duration)),
                        honoured("--once", "", "Print one frame and end, as it does without a terminal",
                                 assign(once_, true))},
            .examples = {{"allot top"}, {"ssh -t head allot top"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    if (interval_ < std::chrono::milliseconds{100}) {
      return bad_usage("--every must be at least 100ms");
    }
    if (!user_.empty()) {
      filter_.users = {user_};
    }
    Client client;
    if (once_ || !is_terminal(stdout)) {
      return print_once(client);
    }
    if (const Result<> connected = client.connect(); !connected && !client.directory().is_up()) {
      return fail(connected.error());
    }
    Screen screen;
    InterruptibleClient interruptible{client, screen};
    while (!screen.left()) {
      filter_.most = static_cast<std::uint32_t>(terminal_canvas().rows);
      if (auto picture = take_picture(interruptible, filter_)) {
        screen.show(*std::move(picture));
      } else if (!screen.left()) {
        screen.complain("Out of date: " + picture.error().cause);
      }
      screen.pause(interval_);
    }
    return 0;
  }

  Result<int> print_once(Client& client) const {
    constexpr Canvas largest{.rows = 1000, .columns = 160};
    const Canvas canvas{largest.rows, is_terminal(stdout) ? terminal_canvas().columns : largest.columns};
    const Picture picture = TRY(take_picture(client, filter_));
    for (const std::string& line : draw(picture, Pane::all, canvas)) {
      print_line("{}", line);
    }
    return 0;
  }

  api::ListJobs filter_{.detail = api::Detail::summary, .most = 20};
  std::string user_;
  Duration interval_ = std::chrono::seconds{2};
  bool once_ = false;
};

}  // namespace
}  // namespace allot::top

namespace allot {

CommandEntry top_command() { return command<top::TopCommand>("top", "Watch the nodes, the queue and the shares"); }

}  // namespace allot
