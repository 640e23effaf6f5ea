#include "worker/daemon/doctor_probe.h"

#include <unistd.h>

#include <memory>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"

namespace allot::worker {
namespace {

Result<diagnostics::NodeAnswers> answers_in(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return decode<diagnostics::NodeAnswers>(TRY(read_all(file.get(), "the probe's answers")));
}

}  // namespace

void DoctorProbe::start(const diagnostics::Probe& probe, const std::string& scratch_directory) {
  if (const auto started = start_child(probe, scratch_directory); !started) {
    answer(probe.id, system_time(), fail(started.error()));
  }
}

Result<> DoctorProbe::start_child(const diagnostics::Probe& probe, const std::string& scratch_directory) {
  constexpr std::size_t most_at_once = 16;
  if (children_.size() >= most_at_once) {
    return fail("too many checks are under way");
  }
  const Fd input = TRY(memory_file(encode(probe)));
  const auto output = std::make_shared<Fd>(TRY(memory_file("")));
  return children_.start(
      {.spawn = {.arguments = {sibling_program("allot-supervisor"), "probe", records_directory_, scratch_directory},
                 .descriptors = {input.get(), output->get(), log::descriptor()},
                 .directory = "/"},
       .timeout = diagnostics::timeout - std::chrono::seconds{2},
       .on_end = [this, output, id = probe.id, asked = system_time()](const Result<std::string>& ended) {
         answer(id, asked, ended ? answers_in(*output) : fail(ended.error()));
       }});
}

void DoctorProbe::answer(std::uint64_t id, Time asked, const Result<diagnostics::NodeAnswers>& answers) {
  diagnostics::Probed probed{.id = id, .clock = asked};
  probed.answers = answers ? *answers : diagnostics::NodeAnswers{.failure = answers.error().cause};
  probed.answers.release = ALLOT_VERSION;
  on_done_(std::move(probed));
}

}  // namespace allot::worker
