#pragma once

#include "gateway/api/route.h"

namespace allot::gateway {

// Passes a request, and all that follows on its connection, to the notebook's Jupyter.
Result<Reply> pass_to_notebook(ClusterAccess& cluster, const NotebookTicket& ticket, const Request& request);

}  // namespace allot::gateway
