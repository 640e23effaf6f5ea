#include "master/store/replace.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "common/model/try.h"
#include "common/system/atomic_file.h"
#include "common/system/host.h"
#include "common/text/units.h"

namespace allot {
namespace {

// One at a time, so that a power cut keeps their order.
Result<> move_durably(const char* name, const std::string& from, const std::string& to) {
  const std::string source = path_from(from, name);
  const std::string target = path_from(to, name);
  if (::rename(source.c_str(), target.c_str()) != 0 && errno != ENOENT) {
    return fail_errno("move", source);
  }
  TRY(sync_directory(to));
  return sync_directory(from);
}

}  // namespace

Result<std::string> set_aside(const std::string& directory) {
  std::string aside = TRY(make_unique_directory(directory + format_time(wall_clock(), "/replaced-%Y%m%d-%H%M%S-")));
  // The format file stays: with it, a missing database is damage.
  if (const auto format = read_file(directory + "/format")) {
    TRY(replace_file(aside + "/format", *format, 0600, Survive::power_cut));
  }
  TRY(move_durably("store", directory, aside));
  TRY(move_durably("committed", directory, aside));
  return aside;
}

bool holds_store(const std::string& directory) { return path_exists(directory + "/store"); }

Result<std::string> make_way_for_new_store(const std::string& directory) {
  std::string aside = holds_store(directory) ? TRY(set_aside(directory)) : "";
  for (const char* marker : {"/committed", "/format"}) {
    ::unlink((directory + marker).c_str());
  }
  return aside;
}

Result<std::string> replace_store(const std::string& directory, const std::string& from) {
  std::string aside = holds_store(directory) ? TRY(set_aside(directory)) : "";
  for (const char* name : {"format", "committed", "store"}) {
    TRY(move_durably(name, from, directory));
  }
  return aside;
}

}  // namespace allot
