#pragma once

#include <string>
#include <vector>

#include "client/dialects/slurm/output/job_row.h"
#include "common/site/site.h"

// What `scontrol show` prints: lines of Key=Value pairs, broken where Slurm breaks them.
namespace allot::slurm {

using Record = std::vector<std::string>;

Record job_record(const JobRow& row, bool details);
Record step_record(const JobRow& row);
Record node_record(const NodeView& node);
Record partition_record(const Site& site, const SiteQueue& queue, const std::vector<NodeView>& nodes);
Record reservation_record(const Window& window, const std::vector<NodeView>& nodes, Time now);

// "MinJobAge = 300 sec": the settings of Slurm's that have a meaning here.
std::vector<std::pair<std::string, std::string>> configuration(const Site& site, const api::ClusterInfo& cluster,
                                                               const std::vector<NodeView>& nodes);

}  // namespace allot::slurm
