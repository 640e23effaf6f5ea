#include "client/dialects/torque/submit/staging.h"

#include "client/dialects/posix_batch.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"

namespace allot::torque {

Handler Staging::in() { return add_to(in_); }

Handler Staging::out() { return add_to(out_); }

Handler Staging::add_to(std::vector<Item>& items) {
  return [&items](const Given& given) -> Result<> {
    for (const std::string& text : posix_batch::list_items(given.value())) {
      const std::size_t at = text.find('@');
      const std::size_t colon = text.find(':', at);
      if (at == 0 || colon == std::string::npos || colon + 1 == text.size()) {
        return fail("{} is not of the form PATH@HOST:PATH", in_quotes(text));
      }
      const std::string host = text.substr(at + 1, colon - at - 1);
      if (const Words own{"", "localhost", lower(host_name()), "$pbs_o_host", "${pbs_o_host}"};
          std::ranges::count(own, lower(posix_batch::node_named(host))) == 0) {
        return fail({.cause = fmt::format("files are staged only from and to this host, {}, and not {}", host_name(),
                                          in_quotes(host)),
                     .remedy = "name this host, or copy them in the script"});
      }
      if (text.find_first_of("*?") != std::string::npos) {
        return fail({.cause = fmt::format("{} has a wildcard", in_quotes(text)), .remedy = "name a file or a folder"});
      }
      items.push_back({.on_node = text.substr(0, at), .on_host = text.substr(colon + 1)});
    }
    return {};
  };
}

std::optional<Transfer> Staging::transfer(const Labels& variables) const {
  if (in_.empty() && out_.empty()) {
    return std::nullopt;
  }
  const std::string home = posix_batch::home_directory();
  const auto pattern = [&](const std::string& path) { return posix_batch::path_pattern(home, path, variables); };
  Transfer transfer{.in_place = true};
  for (const Item& item : in_) {
    const std::string name = item.on_node.ends_with('/') ? item.on_node + base_name(item.on_host) : item.on_node;
    transfer.send.push_back({.source = pattern(item.on_host), .name = pattern(name), .may_come_later = true});
  }
  for (const Item& item : out_) {
    transfer.fetch.push_back(
        {.pick = Pick::required, .source = pattern(item.on_node), .target = pattern(item.on_host)});
  }
  return transfer;
}

}  // namespace allot::torque
