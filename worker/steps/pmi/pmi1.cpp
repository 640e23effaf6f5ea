#include "worker/steps/pmi/pmi1.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "common/steps/ranks.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::pmi {
namespace {

constexpr std::size_t longest_value = 1024;
constexpr std::size_t longest_request = 4 * longest_value;

// "cmd=put kvsname=x key=k value=to the end of the line"
Labels fields_of(std::string_view line) {
  Labels fields;
  constexpr std::string_view value_marker = " value=";
  const std::size_t value_at = line.find(value_marker);
  if (value_at != std::string_view::npos) {
    fields["value"] = line.substr(value_at + value_marker.size());
  }
  for (const std::string& word : words(line.substr(0, value_at))) {
    if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      fields[word.substr(0, equals)] = word.substr(equals + 1);
    }
  }
  return fields;
}

}  // namespace

Pmi1::Pmi1(MpiGroup& group, Reply reply) : group_(group), reply_(std::move(reply)) {
  // Without it MPICH compares host names, which is slower and as good.
  if (std::string mapping = process_mapping(group.world().layout); mapping.size() < longest_value) {
    values_["PMI_process_mapping"] = std::move(mapping);
  }
}

void Pmi1::on_bytes(std::uint32_t rank, std::string_view bytes) {
  std::string& unread = unread_[rank].append(bytes);
  for (std::size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1)) {
    on_line(rank, std::string_view{unread}.substr(0, end));
  }
  if (unread.size() > longest_request) {
    refuse(rank, std::exchange(unread, {}));
  }
}

void Pmi1::on_line(std::uint32_t rank, std::string_view line) {
  Labels fields = fields_of(line);
  const std::string& command = fields["cmd"];
  const auto answer = [&](const std::string& text) { reply_(rank, fmt::format("cmd={}\n", text)); };
  if (command == "init" && fields["pmi_version"] == "1") {
    group_.join(rank);
    answer("response_to_init pmi_version=1 pmi_subversion=1 rc=0");
  } else if (command == "get_maxes") {
    answer(fmt::format("maxes kvsname_max=256 keylen_max=64 vallen_max={}", longest_value));
  } else if (command == "get_appnum") {
    answer("appnum appnum=0");
  } else if (command == "get_universe_size") {
    answer(fmt::format("universe_size size={}", steps::task_count(group_.world().layout)));
  } else if (command == "get_my_kvsname") {
    answer("my_kvsname kvsname=" + group_.world().name);
  } else if (command == "put") {
    values_[fields["key"]] = fields["value"];
    unshared_ += fmt::format("{} {}\n", fields["key"], fields["value"]);
    answer("put_result rc=0 msg=success");
  } else if (command == "get") {
    const auto found = values_.find(fields["key"]);
    answer(found != values_.end() ? "get_result rc=0 msg=success value=" + found->second
                                  : "get_result rc=-1 msg=key_not_found value=unknown");
  } else if (command == "barrier_in") {
    enter_barrier(rank);
  } else if (command == "finalize") {
    group_.leave(rank);
    answer("finalize_ack");
  } else if (command == "abort") {
    using Range = std::numeric_limits<std::int32_t>;
    const auto code = parse_integer(fields["exitcode"], Range::min(), Range::max());
    group_.abort(rank, static_cast<std::int32_t>(code.value_or(1)));
  } else {
    refuse(rank, line);
  }
}

void Pmi1::enter_barrier(std::uint32_t rank) {
  const steps::World& world = group_.world();
  in_barrier_.insert(rank);
  if (in_barrier_.size() < world.layout.nodes[world.node].tasks) {
    return;
  }
  group_.fence(std::exchange(unshared_, {}), [this](const std::string& all) {
    for (const std::string& entry : words(all, "\n")) {
      const std::size_t space = entry.find(' ');
      values_[entry.substr(0, space)] = entry.substr(space + 1);
    }
    for (const std::uint32_t waiting : std::exchange(in_barrier_, {})) {
      reply_(waiting, "cmd=barrier_out\n");
    }
  });
}

void Pmi1::refuse(std::uint32_t rank, std::string_view line) {
  group_.fail({.exit_code = 1,
               .detail = fmt::format("task {} asked PMI for {}, which only mpirun offers", rank, in_quotes(line))});
}

std::string process_mapping(const StepLayout& layout) {
  std::string mapping = "(vector";
  const auto& nodes = layout.nodes;
  if (!nodes.empty() && !nodes.front().ranks.empty()) {
    std::map<std::uint32_t, std::size_t> node_of;
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      for (const std::uint32_t rank : nodes[node].ranks) {
        node_of[rank] = node;
      }
    }
    return mapping + join(node_of, "", [](const auto& entry) { return fmt::format(",({},1,1)", entry.second); }) + ")";
  }
  for (auto from = nodes.begin(); from != nodes.end();) {
    const auto to = std::find_if(from, nodes.end(), [&](const StepShare& share) { return share.tasks != from->tasks; });
    mapping += fmt::format(",({},{},{})", from - nodes.begin(), to - from, from->tasks);
    from = to;
  }
  return mapping + ")";
}

}  // namespace allot::pmi
