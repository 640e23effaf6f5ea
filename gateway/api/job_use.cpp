#include "client/library/shape.h"
#include "common/model/try.h"
#include "gateway/api/route.h"

namespace allot {

template <>
struct JsonCoding<api::UsePoint> {
  static const Shape<api::UsePoint>& shape() {
    using api::UsePoint;
    static const Shape<UsePoint> keys{{
        {"start_time", &UsePoint::from},
        {"end_time", &UsePoint::to},
        {"cpus", &UsePoint::cpus, "How many were busy, on average"},
        {"memory_mb", [](const UsePoint& point) { return point.memory.value; }, "The most that was seen"},
        {"gpus", &UsePoint::gpus},
        {"gpu_memory_mb", [](const UsePoint& point) { return point.gpu_memory.value; }},
    }};
    return keys;
  }

  static JsonType type() { return {"object", false, {{"properties", Json::object(shape().properties())}}}; }
  static Json json(const api::UsePoint& point) { return shape()(point); }
};

namespace gateway {
namespace {

const Shape<api::JobUsage>& job_use_shape() {
  using api::JobUsage;
  static const Shape<JobUsage> shape{{
      {"cpus", [](const JobUsage& use) { return use.held.cpus.value; }, "What it holds; zero while there is no point"},
      {"memory_mb", [](const JobUsage& use) { return use.held.memory.value; }},
      {"gpus", [](const JobUsage& use) { return in_cards(use.held.gpus); }},
      {"points", &JobUsage::points, "In order"},
  }};
  return shape;
}

Result<Reply> show_job_use(RouteCall& call) {
  const JobRef task = TRY(job_in_path(call));
  TRY(find_one_task(call.client, task));  // it refuses several
  return reply_with(job_use_shape()(TRY(call.client.call(api::ReadJobUsage{task}))));
}

}  // namespace

std::vector<Route> job_use_routes() {
  return {{.method = "GET",
           .path = "/jobs/{id}/usage",
           .name = "get_job_usage",
           .description = "What one task's latest attempt has used over time, summed over its nodes.",
           .gives = in_json(job_use_shape().schema()),
           .answer = show_job_use}};
}

}  // namespace gateway
}  // namespace allot
