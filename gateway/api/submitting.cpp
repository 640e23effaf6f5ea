#include "gateway/api/submitting.h"

#include <sodium/crypto_generichash.h>

#include "client/library/context.h"
#include "client/library/script.h"
#include "client/library/shape.h"
#include "client/library/submission.h"
#include "client/options/directives.h"
#include "client/options/request_options.h"
#include "common/model/try.h"
#include "common/system/assumed_shell.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/program_name.h"
#include "common/text/strings.h"

namespace allot::gateway {
namespace {

Options table_of(RequestOptions& request) {
  return request.resources() + request.placement() + request.ordering() + request.batch() + request.process();
}

std::string hash_of(std::string_view bytes) {
  std::string hash(crypto_generichash_BYTES, '\0');
  ::crypto_generichash(reinterpret_cast<unsigned char*>(hash.data()), hash.size(),
                       reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nullptr, 0);
  return hash;
}

// Of the arguments and not the body, whose keys may come in another order the next time.
RepeatKey repeat_key_of(const RouteCall& call) {
  const std::string key = call.request.headers["idempotency-key"];
  if (key.empty()) {
    return {};
  }
  const auto parts =
      transformed(call.arguments.given, [](const Given& use) { return Json::array({use.name, use.values}); });
  return {.key = hash_of(key), .fingerprint = hash_of(call.request.path + Json(parts).text())};
}

// A dialect needs its user's host: their account, their files of defaults, and its own commands.
Result<> refuse_other_directives(const Script& script) {
  for (const std::string_view prefix : {"#SBATCH", "#PBS", "#BSUB", "#$"}) {
    if (script.text.contains(prefix) && count_directives(script, {.prefix = prefix}) > 0) {
      return fail({.cause = fmt::format("the script's {} lines cannot be read over HTTP", prefix),
                   .remedy = "submit it with `allot submit`; or give them as options, and \"allot\" as the dialect"});
    }
  }
  return {};
}

// What `allot submit` would send from a shell with that directory and environment.
Result<Submission> submission_of(const Arguments& given, const std::string& home, Words& warnings) {
  const std::string directory = path_from(home, given.text("directory").value_or(home));
  if (!directory.starts_with('/')) {
    return fail({.cause = "the token does not know your home", .remedy = "give an absolute directory"});
  }
  const AssumedShell shell{directory, given.all("environment")};
  if (given.has("command") && given.has("arguments")) {
    return fail({.cause = "arguments are for a script", .remedy = "put a command's into its own list"});
  }
  const Words command = given.all("command");
  Submission submission = TRY(native_submission(command.empty() ? Program::script : Program::command,
                                                command.empty() ? given.all("arguments") : command));
  Context& context = submission.payload.context;
  context.login_basics = !given.has("environment");
  context.umask = static_cast<std::uint32_t>(given.whole("umask").value_or(Context{}.umask));
  context.limits.clear();  // the gateway's own

  RequestOptions request;
  const Options table = table_of(request);
  Remarks remarks;
  request.begin(std::move(submission.jobs.front()));
  if (const auto text = given.text("script")) {
    const Script script{.name = "script", .text = normalise_script(*text)};
    if (trim(script.text).empty()) {
      return fail("the script is empty");
    }
    TRY(given.has("dialect") ? Result<>{} : refuse_other_directives(script));
    const std::vector<Given> directives =
        TRY(read_directives(script, native_directives, table, Style::getopt, warnings));
    TRY(request.apply(table, directives, remarks));
    submission.payload.script = script.text;
  }
  TRY(request.apply(table, options_among(given, table), remarks));
  TRY(request.adjust(context));
  submission.jobs = {std::move(request.job)};
  extend(warnings, std::move(remarks.warnings));
  return submission;
}

const Shape<api::Submitted>& submitted_shape() {
  using S = api::Submitted;
  static const Shape<S> shape{{
      {"id", [](const S& reply) { return unless_empty(reply.ids.empty() ? "" : fmt::format("{}", reply.ids.front())); },
       "Null after a check"},
      {"queue", &S::queue},
      {"warnings", &S::warnings},
  }};
  return shape;
}

Result<Reply> submit_program(RouteCall& call) {
  const std::optional<std::string> program = call.arguments.text("command");
  return submit_job(call, [&](Submission& submission) {
    std::string& name = submission.jobs.front().name;
    name = !name.empty() ? name : program ? job_name_for(*program) : "script";
    return Result<>{};
  });
}

}  // namespace

std::vector<Input> job_inputs() {
  std::vector<Input> inputs{
      {"directory", "Where it starts, and from where paths count (default: your home)"},
      {"environment", "Its whole environment (default: HOME, USER, SHELL and a plain PATH)", Form::dictionary},
      {.name = "umask", .description = "Default: 18, which is 022", .form = Form::whole, .most = 0777},
      {"check", "Only ask whether it would be accepted", Form::flag}};
  RequestOptions request;
  const auto is_and = [](const Input& input) { return input.name == "and"; };
  std::vector<Input> of_a_part = inputs_for(request.resources() + request.placement());
  std::erase_if(of_a_part, is_and);
  extend(inputs, inputs_for(table_of(request)));
  std::erase_if(inputs, is_and);
  inputs.push_back({.name = "and",
                    .description = "Further parts of the job, each with nodes, tasks and a selector of its own",
                    .form = Form::parts,
                    .inner = std::move(of_a_part)});
  return inputs;
}

Result<Reply> submit_job(RouteCall& call, const std::function<Result<>(Submission&)>& finish) {
  const auto& token = call.asker.identity.token;
  const std::string home = token ? token->home : environment_variable("HOME").value_or("");
  Words warnings;
  Submission submission = TRY(submission_of(call.arguments, home, warnings));
  TRY(finish(submission));
  declare_modules(submission);
  const bool checks = call.arguments.has("check");
  api::Submitted accepted =
      TRY(call.client.submit(std::move(submission), checks, checks ? RepeatKey{} : repeat_key_of(call)));
  extend(accepted.warnings, std::move(warnings));
  Reply reply = reply_with(submitted_shape()(accepted), checks ? 200 : 201);
  if (!accepted.ids.empty()) {
    reply.headers["Location"] = fmt::format("{}/jobs/{}", api_prefix, accepted.ids.front());
  }
  return reply;
}

Route submitting_route(std::string path, std::string name, std::string description, std::vector<Input> body,
                       std::function<Result<Reply>(RouteCall&)> answer) {
  return {.method = "POST",
          .path = std::move(path),
          .name = std::move(name),
          .description = std::move(description),
          .audience = Audience::users,
          .body = std::move(body),
          .headers = {{"Idempotency-Key", "A repeat with the same key gets the first one's id, and submits nothing"}},
          .statuses = {201, 200},
          .gives = in_json(submitted_shape().schema()),
          .answer = std::move(answer)};
}

std::vector<Route> submitting_routes() {
  std::vector<Input> body{
      {.name = "command",
       .description = "A program and its arguments",
       .form = Form::words,
       .need = Need::either,
       .least = 1},
      {"script", "Its text, which may have #ALLOT lines", Form::text, Need::either},
      {"arguments", "The script's", Form::words},
      {.name = "dialect", .description = "Pass over other schedulers' directives", .choices = {"allot"}}};
  extend(body, job_inputs());
  return {submitting_route("/jobs", "submit_job", "Queues a command or a script, with the options of `allot submit`.",
                           std::move(body), submit_program)};
}

}  // namespace allot::gateway
