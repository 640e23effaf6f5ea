#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/container.h"
#include "common/model/resources.h"
#include "common/model/time.h"

// Fields marked "pattern" are expanded on the node; see common/text/pattern.h. That is how a dialect gets its own
// file names and variables although the daemons know no dialect.
namespace allot {

struct SoftLimit {
  std::uint32_t resource = 0;  // RLIMIT_*
  std::uint64_t value = 0;
};

// What a process takes over from the shell that submitted it, and what its dialect adds.
struct Context {
  std::vector<std::string> environment;  // NAME=value
  bool login_basics = false;             // also HOME, USER, LOGNAME, SHELL and a plain PATH, where not given
  std::uint32_t umask = 022;
  std::vector<SoftLimit> limits;
  Labels variables;           // patterns, set over the environment
  Labels files;               // patterns, written to {run_dir}/NAME before the start
  Labels optional_variables;  // as `variables`, but a node that does not know a pattern's names leaves it out
};

// The bulky and private half of a submission. Stored once by hash, and shown to its owner only.
struct Payload {
  std::string script;
  Context context;
};

enum class Program {
  script,      // the payload's script, with `arguments`
  command,     // `arguments`, the first looked up on the job's PATH
  allocation,  // nothing: the job holds its nodes for a client's steps
};

// A signal ahead of the time limit, for checkpoints.
struct WarningSignal {
  std::uint32_t signal = 0;
  Duration before{};
  bool script_only = false;  // else the tasks of its steps only
};

enum class Moment { started, exited, signalled, stopped };

// Text that is appended to a file, as the job's owner, when the job reaches a moment.
struct Note {
  Moment moment = Moment::started;
  std::string path;           // pattern
  std::string text;           // pattern
  std::string at_time_limit;  // in place of `text`, if that is what stopped the job
};

enum class Stream { output, error };

// What an output file holds from before its job.
struct OldContents {
  // When that was written. If the file has been written since, it holds another task's lines, and is kept. None: no
  // other task has the file.
  std::optional<Time> written;
};

// A file or folder that a job gets a copy of.
struct SentFile {
  std::string source;  // pattern: a path from Launch::directory on the submit host, or a URL that the node reads
  std::string name;    // pattern: from where the job runs; "." for the contents of a folder
  bool may_come_later = false;  // if it is missing at submission, it is read when the job starts
  bool executable = false;      // whatever its mode
};

enum class Pick {
  matching,   // what a glob matches, unless it is as it was sent
  required,   // one file or folder, without which the job fails
  optional,   // the same, if it is there
  new_files,  // each file at the top that is new or changed, and that no earlier pick has taken
};

// Results that come back.
struct FetchedFiles {
  Pick pick = Pick::matching;
  std::string source;  // pattern: from where the job runs
  // Pattern: a path from Launch::directory on the submit host, or a URL. Where a pick may take several, it is the
  // folder for them.
  std::string target = ".";
};

// For a job that needs no shared disk. It runs in a directory of its own, and its output comes back.
struct Transfer {
  std::vector<SentFile> send;
  std::vector<FetchedFiles> fetch;
  bool in_place = false;  // it runs in Launch::directory of the node instead
  std::string bundle;     // names what its submission has put in the spool; empty if nothing is sent
};

struct Launch {
  Program program = Program::script;
  std::vector<std::string> arguments;
  std::string shell;                 // runs the script, over its #! line; with neither, /bin/sh does
  std::string script_path;           // where the script was read, for listings
  std::string directory;             // absolute
  std::string input = "/dev/null";   // these three are patterns, relative to `directory`
  std::string output = "/dev/null";  // a missing directory is made
  std::string error;                 // empty: joins `output`
  bool append = false;               // later attempts always do
  Labels variables;                  // patterns, set over the context's
  std::optional<WarningSignal> warning;
  std::vector<Note> notes;
  // Removed in spite of `append`, which is set wherever tasks share a file.
  std::optional<OldContents> old_output;
  std::optional<OldContents> old_error;
  bool sh_is_bash = false;             // as on the systems that the script was written for
  bool names_parts = false;            // its patterns use the values of single parts
  std::optional<Container> container;  // of its program and its steps
  std::optional<Transfer> transfer;

  // What a first attempt removes from the file, if anything.
  [[nodiscard]] std::optional<OldContents> replaced_in(Stream stream) const {
    if (!append) {
      return OldContents{};
    }
    return stream == Stream::error ? old_error : old_output;
  }
  [[nodiscard]] const std::string& file_for(Stream stream) const {
    return stream == Stream::error && !error.empty() ? error : output;
  }
};

}  // namespace allot
