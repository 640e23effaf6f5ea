#pragma once

#include <string>
#include <string_view>

#include "client/library/client.h"
#include "common/model/views.h"

namespace allot {

// A notebook is a job that runs its owner's JupyterLab. That listens only on this socket, in the job's TMPDIR.
inline constexpr std::string_view notebook_socket = "jupyter.sock";

// Gives a submission of one job the script that starts Jupyter, and a new token. `base_path` is a pattern for the path
// under which it serves, such as "/notebooks/{job}/".
Result<> make_notebook(Submission& submission, const std::string& base_path = "/");

bool is_notebook(const JobRequest& request);

struct Notebook {
  std::string base_path;
  std::string token;

  // What follows the host in an address that opens it.
  [[nodiscard]] std::string opening_path() const { return base_path + "lab?token=" + token; }
};

// Of a notebook that has started. The master gives the token only to those who may read the job's script.
Result<Notebook> read_notebook(Client& client, const Job& job, const Run& run);

// Why a notebook's job has ended without serving.
Error explain_notebook_end(const Job& job, const Outcome& outcome);

}  // namespace allot
