#include "client/library/notebook.h"

#include <fmt/core.h>

#include "client/library/task_rows.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/pattern.h"
#include "common/text/strings.h"

namespace allot {
namespace {

constexpr const char* notebook_label = "notebook";  // its value is the base path

// A file, since the dialects' listings show a job's environment.
constexpr const char* token_file = "allot-notebook-token";

constexpr int jupyter_is_missing = 127;

constexpr std::string_view notebook_script = R"(#!/bin/sh
# A job from the dashboard has not had the profile that activates conda, or adds ~/.local/bin.
if ! command -v jupyter-lab >/dev/null; then
  of_login=$("${SHELL:-/bin/sh}" -l -i -c 'echo; printenv PATH' </dev/null 2>/dev/null | grep ^/ | tail -n 1)
  PATH=${of_login:+$of_login:}$PATH
fi
command -v jupyter-lab >/dev/null || { echo "allot: there is no jupyter-lab on the job's PATH" >&2; exit 127; }

JUPYTER_TOKEN=$(cat "$ALLOT_NOTEBOOK_TOKEN_FILE") || exit 1
# TMPDIR may be too long for a socket's address, and this descriptor is a short way there. Kernels take it only if they
# must, since one that starts a container of its own cannot.
exec 9<"$TMPDIR"
runtime=$TMPDIR
[ $(printf %s "$runtime" | wc -c) -le 48 ] || runtime=/proc/$$/fd/9
export JUPYTER_TOKEN JUPYTER_RUNTIME_DIR="$runtime/jupyter"
# Jobs that are submitted from the notebook do not inherit these.
ALLOT_JOB_VARIABLES="$ALLOT_JOB_VARIABLES JUPYTER_TOKEN JUPYTER_RUNTIME_DIR"

# Any user of the node could read a kernel's output from its TCP port. Jupyter refuses a setting that is given twice.
case "$*" in
  *KernelManager.transport*) ;;
  *) set -- --KernelManager.transport=ipc "$@" ;;
esac

# Jupyter refuses a socket beside any port but its default.
exec jupyter-lab --no-browser --allow-root --sock=/proc/self/fd/9/jupyter.sock --port=8888 \
  --ServerApp.allow_remote_access=True --ServerApp.base_url="$ALLOT_NOTEBOOK_PATH" "$@"
)";

}  // namespace

Result<> make_notebook(Submission& submission, const std::string& base_path) {
  if (submission.jobs.size() != 1 || submission.jobs.front().array) {
    return fail({.cause = "a notebook is one job, and no array", .fault = Fault::usage});
  }
  JobRequest& job = submission.jobs.front();
  job.name = job.name.empty() ? "notebook" : job.name;
  job.requeue = false;  // its kernels would be gone, and nobody would be there
  job.labels[notebook_label] = base_path;
  job.launch.program = Program::script;
  job.launch.variables["ALLOT_NOTEBOOK_PATH"] = base_path;
  job.launch.variables["ALLOT_NOTEBOOK_TOKEN_FILE"] = fmt::format("{{run_dir}}/{}", token_file);
  submission.payload.script = notebook_script;
  submission.payload.context.files[token_file] = in_hex(random_bytes(24));
  return {};
}

bool is_notebook(const JobRequest& request) { return request.labels.contains(notebook_label); }

Result<Notebook> read_notebook(Client& client, const Job& job, const Run& run) {
  const Payload payload = TRY(client.call(api::ReadPayload{job.id}));
  const auto token = payload.context.files.find(token_file);
  if (token == payload.context.files.end()) {
    return fail({.cause = fmt::format("job {} is no notebook", job.id), .remedy = "`allot notebook` starts one"});
  }
  const PatternValues values = pattern_values(job, run, run.placement.front().node);
  std::string base_path = TRY(expand_pattern(label_of(job.request, notebook_label, "/"), values));
  return Notebook{.base_path = std::move(base_path), .token = token->second};
}

Error explain_notebook_end(const Job& job, const Outcome& outcome) {
  if (outcome.ending == Ending::exited && outcome.exit_code == jupyter_is_missing) {
    return {.cause = fmt::format("job {} found no jupyter-lab on its PATH", job.id),
            .remedy = "activate an environment that has it, or run `pip install jupyterlab`"};
  }
  return {.cause = fmt::format("the notebook of job {} has ended: {}", job.id,
                               outcome.succeeded() ? "Jupyter was shut down" : outcome.reason()),
          .remedy = fmt::format("`allot logs {}` shows what Jupyter said", job.id),
          .fault = Fault::finished};
}

}  // namespace allot
