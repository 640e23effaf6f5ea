#include "client/dialects/torque/job_ids.h"

#include "client/dialects/posix_batch.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot::torque {

Result<JobRef> parse_job_id(std::string_view text) {
  Scanner in{trim(text)};
  std::string native{in.take_while(is_digit)};
  bool closed = true;
  if (in.take("[")) {
    const std::string_view indices = in.take_while([](char letter) { return letter != ']'; });
    native += indices.empty() ? "" : fmt::format("_[{}]", indices);
    closed = in.take("]");
  } else if (in.take("-") || in.take("_")) {
    native += fmt::format("_{}", in.take_while(is_digit));
  }
  Result<JobRef> job = parse_job_ref(native);
  if (!job || !closed || !(in.done() || in.take(".") || in.take("@"))) {
    return fail("illegally formed job identifier: {}", printable(text));
  }
  return job;
}

std::string job_id_text(JobId id, bool is_array, std::optional<std::uint32_t> index, std::string_view server) {
  const std::string task = is_array ? fmt::format("[{}]", index ? std::to_string(*index) : "") : "";
  return fmt::format("{}{}.{}", id, task, server);
}

Result<std::string> server_name(Client& client) {
  const api::ClusterInfo cluster = TRY(client.call(api::DescribeCluster{}));
  return posix_batch::column_word(cluster.name, limits::name_bytes);
}

}  // namespace allot::torque
