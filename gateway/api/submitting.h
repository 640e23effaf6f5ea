#pragma once

#include "gateway/api/route.h"

namespace allot::gateway {

// Makes sure of the folders of commands that their jobs get, which a confined process cannot.
void prepare_dialects();

// Where it starts, its environment, and the options of `allot submit`.
std::vector<Input> job_inputs();

// Reads those, lets `finish` change the submission, and submits it.
Result<Reply> submit_job(RouteCall& call, const std::function<Result<>(Submission&)>& finish);

// A route that does so.
Route submitting_route(std::string path, std::string name, std::string description, std::vector<Input> body,
                       std::function<Result<Reply>(RouteCall&)> answer);

}  // namespace allot::gateway
