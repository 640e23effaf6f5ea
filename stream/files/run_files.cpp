#include "stream/files/run_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/model/transfer.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "worker/host/remove_tree.h"
#include "worker/host/user_cache.h"

namespace allot::stream {
namespace {

void remove_run(const std::string& own) {
  worker::remove_tree(own);
  for (const char* suffix : {".input", ".output", ".error", ".ended", ".sent"}) {
    ::unlink((own + suffix).c_str());
  }
}

// A run whose supervisor died has no mark of its end, but is surely over once the node has booted again.
void remove_old_runs(const std::string& runs) {
  for (const std::string& name : list_directory(runs)) {
    const std::string path = path_from(runs, name);
    const bool is_end = name.ends_with(".ended");
    struct stat status{};
    if ((is_end || name.ends_with(".sent")) && ::stat(path.c_str(), &status) == 0 &&
        (is_end || modification_time(status) < time_of_boot()) &&
        (is_end ? modification_time(status) : time_of_boot()) + worker::kept_results_lifetime < system_time()) {
      remove_run(path.substr(0, path.rfind('.')));
    }
  }
}

}  // namespace

RunFiles::RunFiles(const std::string& user_cache, RunNames& names)
    : cache_(user_cache), own_(worker::own_directory_of(user_cache, names.run().id)), names_(names) {}

const std::string& RunFiles::directory() const {
  return names_.transfer().in_place && !is_only_if_needed(names_.transfer()) ? names_.launch().directory : own_;
}

std::string RunFiles::input() const { return own_ + ".input"; }

std::string RunFiles::output(Stream stream) const { return worker::kept_output_of(own_, names_.launch(), stream); }

// A master that was restored, or a new one, may use a run's number again.
Result<> RunFiles::create() const {
  remove_old_runs(parent_of(own_));
  remove();
  return make_directories(own_, 0700);
}

bool RunFiles::exists() const { return path_exists(own_); }

Result<> RunFiles::save_sent(const Listing& sent) const { return replace_file(own_ + ".sent", encode(sent), 0600); }

Listing RunFiles::sent() const {
  return decode<Listing>(read_file(own_ + ".sent", SIZE_MAX).value_or("")).value_or(Listing{});
}

bool RunFiles::write_notes(const std::optional<Outcome>& outcome) const {
  bool has_others = false;
  for (const worker::FileAppend& note : names_.notes_at(outcome)) {
    if (const std::optional<Stream> stream = names_.stream_to(note.path)) {
      worker::append_notes({{output(*stream), note.text}}, {}, worker::MissingDirectory::fail);
    } else {
      has_others = true;
    }
  }
  return has_others;
}

void RunFiles::remark(std::string_view line) const {
  worker::append_notes({{output(Stream::error), fmt::format("allot: {}\n", line)}}, {}, worker::MissingDirectory::fail);
}

void RunFiles::mark_ended() const { std::ignore = open_file(own_ + ".ended", O_WRONLY | O_CREAT); }

void RunFiles::remove() const { remove_run(own_); }

}  // namespace allot::stream
