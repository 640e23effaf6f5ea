#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "common/model/ids.h"
#include "gateway/http/message.h"

namespace allot::gateway {

struct NotebookTicket {
  std::string secret;
  std::string user;
  std::string token;
  JobId task{};
  std::string base_path;
};

// Lets a browser reach one notebook, by a cookie. The cookie is not the user's token, since every port of the host gets
// it; and it is set in answer to the page's own request, so that no link can lead anyone into another's notebook.
class NotebookTickets {
 public:
  // Gives the Set-Cookie header.
  std::string issue(NotebookTicket ticket, const Request& request);

  // The one that covers the request's path most closely.
  std::optional<NotebookTicket> find(const Request& request);

 private:
  std::mutex mutex_;
  std::deque<NotebookTicket> tickets_;  // oldest first
};

}  // namespace allot::gateway
