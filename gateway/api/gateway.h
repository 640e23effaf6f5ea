#pragma once

#include <expected>
#include <mutex>
#include <optional>
#include <set>

#include "gateway/api/quotas.h"
#include "gateway/api/route.h"
#include "gateway/guard.h"
#include "gateway/http/server.h"
#include "gateway/routes.h"

namespace allot::gateway {

// Finds out who asks, holds them to their limits, and passes each request to the API, the dashboard or a notebook.
class Gateway {
 public:
  // Without a guard it is private: it has only the API, and takes whoever reaches it for its own user.
  Gateway(ClusterAccess& cluster, std::optional<Guard> guard, std::string notebook_port)
      : shared_{cluster, std::move(notebook_port)}, guard_(std::move(guard)), dashboard_(cluster) {}

  // They refer to this object.
  Service service();
  Service notebook_service();

 private:
  template <class T = void>
  using Checked = std::expected<T, Problem>;

  Checked<Admission> admit(const Request& request);
  Checked<Admission> admit_to_api(const Request& request);
  Checked<Reply> answer(const Route& route, const Asker& asker, const Request& request);
  Checked<Reply> answer_for_notebook(const Request& request);

  [[nodiscard]] Checked<> check_host(const Request& request) const;
  Checked<Asker> identify(const Request& request);
  Checked<Asker> identify_user(const std::string& token, const Request& request);
  Checked<> count_request(const std::string& asker);
  Checked<Quotas::Held> await_turn(const std::string& asker);
  Checked<Reply> bind_flow(Result<Reply> reply, const std::string& asker, const std::string& token);
  [[nodiscard]] Problem problem_of(Error error) const;

  Shared shared_;
  std::optional<Guard> guard_;
  Routes dashboard_;
  Quotas quotas_;
  std::mutex mutex_;
  std::set<std::string> good_tokens_;  // when last shown, so that a flood of bad ones does not keep them out
};

}  // namespace allot::gateway
