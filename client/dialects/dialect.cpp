#include "client/dialects/dialect.h"

#include <algorithm>
#include <utility>

#include "client/dialects/site_names.h"
#include "client/library/containers.h"
#include "client/library/context.h"
#include "client/library/login_environment.h"
#include "client/library/submission.h"
#include "client/output/console.h"
#include "client/steps/terminal.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/lists.h"
#include "common/text/strings.h"

namespace allot {
namespace {

void offer_commands(const Dialect& dialect, Context& context) {
  const std::string folder = commands_folder(dialect);
  const std::string plain_path = parent_of(sibling_program("allot")) + ":/usr/local/bin:/usr/bin:/bin";
  const std::string path = find_variable(context, "PATH").value_or(plain_path);
  if (const Words entries = split(path, ':'); std::ranges::find(entries, folder) == entries.end()) {
    set_variable(context, "PATH", folder + ":" + path);
  }
  set_variable(context, "ALLOT_COMMANDS", folder);  // for packaging/profile.sh
  if (dialect.environment != nullptr) {
    for (const auto& [name, value] : dialect.environment(folder)) {
      set_variable(context, name, value);
    }
  }
}

// `send` takes the completed submission.
Result<api::Submitted> send_translation(const Dialect* dialect, Translation translation, const auto& send) {
  if (translation.unasked) {
    return fail(*translation.unasked);
  }
  const Words unknown = std::move(translation.unknown_resources);
  Result<api::Submitted> reply = send(complete_translation(dialect, std::move(translation)));
  if (!reply && reply.error().fault == Fault::refused) {
    const Words named = words(reply.error().cause, " '\",;:()<=>!");
    const auto culprit = std::ranges::find_if(unknown, [&](const std::string& name) { return has_name(named, name); });
    if (culprit != unknown.end()) {
      return fail(with_resource_advice(reply.error(), *culprit));
    }
  }
  return reply;
}

}  // namespace

Result<const Dialect*> find_dialect(std::string_view name) {
  for (const Dialect* dialect : all_dialects()) {
    if (equal_ignoring_case(dialect->name, name)) {
      return dialect;
    }
  }
  const Words names = transformed<std::string>(all_dialects(), &Dialect::name);
  return bad_usage(fmt::format("there is no dialect '{}'{}", name, did_you_mean(name, names)),
                   "choose from " + join(names, ", "));
}

const Dialect* recognise_dialect(const Script& script) {
  const Dialect* best = nullptr;
  std::size_t most = 0;
  for (const Dialect* dialect : all_dialects()) {
    if (dialect->recognises != nullptr && dialect->recognises(script)) {
      return dialect;
    }
    if (const std::size_t count = dialect->directives ? count_directives(script, *dialect->directives) : 0;
        count > most) {
      best = dialect;
      most = count;
    }
  }
  return best;
}

void warn_of_delay(api::Action action, const api::Verdict& verdict) {
  if ((action == api::Action::suspend || action == api::Action::resume) && !verdict.delay.empty()) {
    warn(verdict.delay);
  }
}

Submission complete_translation(const Dialect* dialect, Translation translation) {
  std::ranges::for_each(translation.warnings, warn);
  declare_modules(translation.submission);
  for (JobRequest& job : translation.submission.jobs) {
    if (job.name.empty()) {
      job.name = translation.default_name;
    }
    locate_image(job.launch);
    if (dialect != nullptr) {
      job.labels["dialect"] = dialect->name;
      job.launch.sh_is_bash = dialect->directives.has_value();
    }
  }
  if (dialect != nullptr) {
    offer_commands(*dialect, translation.submission.payload.context);
  }
  return std::move(translation.submission);
}

Result<api::Submitted> submit_translation(Client& client, const Dialect* dialect, Translation translation,
                                          const OnSubmitted& announce) {
  if (translation.adds_login) {
    TRY(add_login(translation.submission.payload.context));
  }
  return send_translation(dialect, std::move(translation), [&](Submission submission) {
    return submit_and_announce(client, std::move(submission), announce);
  });
}

Result<api::Submitted> check_translation(Client& client, const Dialect* dialect, Translation translation) {
  const auto check = [&](Submission submission) { return client.submit(std::move(submission), true); };
  api::Submitted checked = TRY(send_translation(dialect, std::move(translation), check));
  std::ranges::for_each(checked.warnings, warn);
  return checked;
}

Result<Allocation> submit_allocation(const Dialect* dialect, Translation translation) {
  std::vector<JobRequest>& jobs = translation.submission.jobs;
  if (jobs.size() != 1 || jobs.front().array) {
    return bad_usage("an array cannot run in the foreground", "submit it as a batch job");
  }
  JobRequest& job = jobs.front();
  job.requeue = false;
  job.retries = 0;
  job.launch.program = Program::allocation;
  job.launch.input = job.launch.output = "/dev/null";  // any other name would only mislead in listings
  job.launch.error.clear();
  Client client;
  // A signal needs no care here: the job ends with its client.
  const auto submit = [&](Submission submission) { return client.submit(std::move(submission)); };
  const api::Submitted submitted = TRY(send_translation(dialect, std::move(translation), submit));
  std::ranges::for_each(submitted.warnings, warn);
  return Allocation{std::move(client), submitted.ids.front()};
}

}  // namespace allot
