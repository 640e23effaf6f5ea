#include "gateway/api/notebook_tickets.h"

#include <algorithm>

#include "common/system/host.h"
#include "common/text/strings.h"
#include "gateway/guard.h"

namespace allot::gateway {
namespace {

constexpr std::string_view ticket_lead = "allot_notebook=";
constexpr std::ptrdiff_t most_tickets_of_a_user = 64;
constexpr std::size_t ticket_secret_bytes = 24;

}  // namespace

std::string NotebookTickets::issue(NotebookTicket ticket, const Request& request) {
  ticket.secret = std::string{ticket_lead} + in_hex(random_bytes(ticket_secret_bytes));
  std::string cookie = fmt::format("{}; Path={}; HttpOnly; SameSite=Strict{}", ticket.secret, ticket.base_path,
                                   request.is_encrypted ? "; Secure" : "");
  const std::scoped_lock lock{mutex_};
  if (std::ranges::count(tickets_, ticket.user, &NotebookTicket::user) >= most_tickets_of_a_user) {
    tickets_.erase(std::ranges::find(tickets_, ticket.user, &NotebookTicket::user));
  }
  tickets_.push_back(std::move(ticket));
  return cookie;
}

std::optional<NotebookTicket> NotebookTickets::find(const Request& request) {
  const std::vector<std::string> cookies = cookies_in(request);
  std::optional<NotebookTicket> best;
  const std::scoped_lock lock{mutex_};
  for (const NotebookTicket& ticket : tickets_) {
    const auto is_its = [&](const std::string& cookie) { return is_same_secret(cookie, ticket.secret); };
    if (request.path.starts_with(ticket.base_path) && std::ranges::any_of(cookies, is_its) &&
        (!best || best->base_path.size() <= ticket.base_path.size())) {
      best = ticket;
    }
  }
  return best;
}

}  // namespace allot::gateway
