#pragma once

#include <string_view>
#include <vector>

#include "common/model/job.h"
#include "common/model/step.h"

// The pieces of job.h's validate(), for requests that carry them alone. Indices from outside must pass before any of
// their members is called.
namespace allot {

Result<> validate(const Indices& indices);
Result<> validate(const JobRef& ref);
Result<> validate(const std::vector<Dependency>& dependencies);
Result<> validate(const Context& context);
Result<> validate(const Container& container);
Result<> validate(const Launch& launch);
Result<> validate(const StepRequest& step);

// `what` names the field in the error: "the job's name".
Result<> validate_name(std::string_view name, std::string_view what);
Result<> validate_mail_addresses(std::string_view list);
Result<> validate_labels(const Labels& labels, std::string_view what);
Result<> validate_span(Duration span, std::string_view what);
Result<> validate_time(Time time, std::string_view what);
Result<> validate_signal(std::uint32_t signal);

}  // namespace allot
