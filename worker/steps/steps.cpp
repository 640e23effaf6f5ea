#include "worker/steps/steps.h"

namespace allot::worker {

// No step can be started yet, so there is never one to tell or to wait for.
Steps::Steps(Enclosure& /*job*/, EventLoop& /*loop*/, Send /*send*/) {}
void Steps::on_bytes(StepId /*step*/, std::string_view /*bytes*/, Time /*now*/) {}
void Steps::on_closed(StepId /*step*/, Time /*now*/) {}
void Steps::on_exit(pid_t /*pid*/, const Outcome& /*outcome*/, Time /*now*/) {}
void Steps::signal(int /*signal*/) {}
void Steps::on_stop(const Outcome& /*why*/, Time /*now*/) {}
std::optional<Time> Steps::advance(Time /*now*/) { return std::nullopt; }
bool Steps::settled() const { return true; }

}  // namespace allot::worker
