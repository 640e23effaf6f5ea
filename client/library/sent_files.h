#pragma once

#include <functional>
#include <string>

#include "client/library/client.h"
#include "client/library/file_orders.h"

namespace allot {

// --send and --fetch. A relative path keeps its folders in the job's directory; any other has its last name there.
Result<> add_sent_file(Launch& launch, const std::string& path);
Result<> add_fetch_pattern(Launch& launch, const std::string& pattern);

using SendSubmission = std::function<Result<api::Submitted>(Submission submission, bool check_only)>;
// Sends a submission once what its jobs send is safe in this host's spool.
Result<api::Submitted> submit_with_files(Client& client, Submission submission, bool check_only,
                                         const SendSubmission& send);

Result<> fetch_kept(Client& client, FetchOrder order);

}  // namespace allot
