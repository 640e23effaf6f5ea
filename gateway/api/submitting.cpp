#include "gateway/api/submitting.h"

#include <sodium/crypto_generichash.h>

#include "client/dialects/any_script.h"
#include "client/library/assumed_client.h"
#include "client/library/login_environment.h"
#include "client/library/script.h"
#include "client/library/shape.h"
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

// HTCondor's descriptions have no directives: they name files to read, and make many jobs.
bool is_read_here(const Dialect* dialect) { return dialect == nullptr || dialect->directives; }

// A command or a script, as `allot submit` would read it.
class Reading {
 public:
  explicit Reading(const Arguments& given) : given_(given) {}

  const Dialect* dialect = nullptr;

  Result<Translation> translate() {
    const std::optional<std::string> text = given_.text("script");
    Translation translation = TRY(text ? of_script({.name = "script", .text = normalise_script(*text)}) : of_command());
    Remarks remarks;
    TRY(apply_native_options(translation, dialect, request_, table_, {directives_, options_among(given_, table_)},
                             remarks));
    extend(translation.warnings, std::move(remarks.warnings));
    return translation.unasked ? fail(*translation.unasked) : Result<Translation>{std::move(translation)};
  }

 private:
  // A notebook has neither, until its route gives it one.
  [[nodiscard]] Result<Translation> of_command() const {
    if (given_.has("arguments")) {
      return fail({.cause = "arguments are for a script", .remedy = "put a command's into its own list"});
    }
    const Words command = given_.all("command");
    return command.empty() ? native_translation(Program::script, {}, "")
                           : native_translation(Program::command, command, job_name_for(command.front()));
  }

  Result<Translation> of_script(const Script& script) {
    if (trim(script.text).empty()) {
      return fail("the script is empty");
    }
    dialect = TRY(choose_dialect(script, given_.text("dialect")));
    if (!is_read_here(dialect)) {
      return fail({.cause = fmt::format("a description for {} cannot be read over HTTP", dialect->title),
                   .remedy = "submit it with `allot submit`"});
    }
    Translation translation = TRY(translate_in_dialect(dialect, script, given_.all("arguments")));
    directives_ = TRY(read_directives(script, native_directives, table_, Style::getopt, translation.warnings));
    return translation;
  }

  const Arguments& given_;
  RequestOptions request_;
  Options table_ = table_of(request_);
  std::vector<Given> directives_;
};

// What `allot submit` would send from a shell with that directory and environment.
Result<Submission> submission_of(RouteCall& call, const std::function<Result<>(Submission&)>& finish, Words& warnings) {
  const Arguments& given = call.arguments;
  const auto& token = call.asker.identity.token;
  const std::string home = token ? token->home : environment_variable("HOME").value_or("");
  const std::string directory = path_from(home, given.text("directory").value_or(home));
  if (!directory.starts_with('/')) {
    return fail({.cause = "the token does not know your home", .remedy = "give an absolute directory"});
  }
  const AssumedShell shell{{.name = call.asker.name(),
                            .home = home.starts_with('/') ? home : directory,
                            .umask = static_cast<std::uint32_t>(given.whole("umask").value_or(Context{}.umask))},
                           directory,
                           given.all("environment")};
  const AssumedClient client{call.client};
  Reading reading{given};
  Translation translation = TRY(reading.translate());
  Context& context = translation.submission.payload.context;
  context.login_basics = context.login_basics || !given.has("environment");
  if (translation.adds_login && !token) {  // only a private gateway can start its user's shell
    TRY(add_login(context));
  }
  TRY(finish(translation.submission));
  warnings = std::exchange(translation.warnings, {});
  return complete_translation(reading.dialect, std::move(translation));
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
  return submit_job(call, [](Submission& /*submission*/) { return Result<>{}; });
}

}  // namespace

void prepare_dialects() {
  for (const Dialect* dialect : all_dialects()) {
    std::ignore = commands_folder(*dialect);
  }
}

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
  Words warnings;
  Submission submission = TRY(submission_of(call, finish, warnings));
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
  Words dialects{"allot"};
  for (const Dialect* dialect : all_dialects()) {
    if (is_read_here(dialect)) {
      dialects.emplace_back(dialect->name);
    }
  }
  std::vector<Input> body{
      {.name = "command",
       .description = "A program and its arguments",
       .form = Form::words,
       .need = Need::either,
       .least = 1},
      {"script", "Its text, which may have #ALLOT, #SBATCH, #PBS, #BSUB or #$ lines", Form::text, Need::either},
      {"arguments", "The script's", Form::words},
      {.name = "dialect", .description = "Whose directives count (default: the script tells)", .choices = dialects}};
  extend(body, job_inputs());
  return {submitting_route("/jobs", "submit_job", "Queues a command or a script, with the options of `allot submit`.",
                           std::move(body), submit_program)};
}

}  // namespace allot::gateway
