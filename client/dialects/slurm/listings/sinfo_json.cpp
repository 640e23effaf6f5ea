#include "client/dialects/slurm/listings/sinfo_json.h"

#include "client/dialects/slurm/output/json_values.h"
#include "client/dialects/slurm/output/node_json.h"
#include "common/model/sums.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot::slurm {
namespace {

using Members = std::vector<Json::Member>;

Members range_members(const std::set<std::int64_t>& values) {
  return {{"minimum", *values.begin()}, {"maximum", *values.rbegin()}};
}

Members count_members(const StateCounts& counts) {
  return {{"allocated", counts.allocated}, {"idle", counts.idle}, {"other", counts.other()}, {"total", counts.total}};
}

Json object_of_both(Members first, Members second) {
  extend(first, std::move(second));
  return Json::object(first);
}

}  // namespace

Json node_group_json(const NodeGroup& group, const Json& partition) {
  using N = const NodeView&;
  const auto range = [&](auto read) { return range_members(group.values(read)); };
  const auto shared = [&](auto read) { return group.nodes.empty() ? "" : group.text(read, ""); };
  const Words names = group.sorted_names();
  const std::string features = shared([](N n) { return join(n.features, ","); });
  const std::set<std::int64_t> free = group.values([](N n) { return n.free.memory.value; });
  const Members memory_in_use{
      {"allocated", summed(group.nodes, [](const NodeView* node) { return held_on(*node).memory.value; })},
      {"free", Json::object({{"minimum", json_number(*free.begin())}, {"maximum", json_number(*free.rbegin())}})},
  };
  return Json::object({
      {"partition", partition},
      {"node", Json::object({{"state", names.empty() ? Json::array({}) : node_state_json(*group.nodes.front())}})},
      {"nodes", object_of_both(count_members(group.counts_by_state(false)),
                               {{"nodes", names}, {"hostnames", names}, {"addresses", names}})},
      {"cpus",
       object_of_both(count_members(group.counts_by_state(true)), range([](N n) { return n.hardware.cpus.value; }))},
      {"sockets", Json::object(range([](N n) { return n.hardware.sockets; }))},
      {"cores", Json::object(range([](N n) { return cores_per_socket(n.hardware); }))},
      {"threads", Json::object(range([](N n) { return n.hardware.threads_per_core; }))},
      {"disk", Json::object(range([](N n) { return n.hardware.scratch.value; }))},
      {"memory", object_of_both(range([](N n) { return n.hardware.memory.value; }), memory_in_use)},
      {"features", Json::object({{"total", features}, {"active", features}})},
      {"gres", Json::object({{"total", shared(gres_of)}, {"used", shared(gres_used_on)}})},
      {"reason", Json::object({{"description", shared([](N n) { return n.reason; })}})},
  });
}

}  // namespace allot::slurm
