#include "master/store/store_marker.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <limits>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/log.h"
#include "common/text/units.h"
#include "master/store/store.h"

namespace allot {
namespace {

Result<std::int64_t> read_number(const std::string& path) {
  return parse_integer(TRY(read_file(path)), 0, std::numeric_limits<std::int64_t>::max());
}

}  // namespace

Result<StoreMarker> StoreMarker::read(const std::string& directory) {
  StoreMarker marker;
  marker.directory_ = directory;
  const auto format = read_number(directory + "/format");
  marker.is_new_ = !format && format.error().fault == Fault::not_found;
  if (!format && !marker.is_new_) {
    return fail(marker.damaged(format.error().within("its format file").cause));
  }
  if (format && *format > store_format) {
    return fail(Error{.cause = fmt::format("the store in {} has format {}, which is newer than this version's {}",
                                           directory, *format, store_format),
                      .remedy = "run the version of allot that wrote it, or a later one"});
  }
  marker.committed_ = static_cast<std::uint64_t>(read_number(directory + "/committed").value_or(0));
  return marker;
}

Result<> StoreMarker::accept(std::uint64_t sequence, bool even_if_short) {
  if (sequence < committed_ && !even_if_short) {
    return fail(damaged(fmt::format("it lacks the last {} of {} writes", committed_ - sequence, committed_)));
  }
  if (is_new_ && sequence > 0 && !even_if_short) {
    return fail(damaged("its format file is missing"));
  }
  if (is_new_) {
    TRY(replace_file(directory_ + "/format", fmt::format("{}\n", store_format), 0600, Survive::power_cut));
  }
  committed_file_ = TRY(open_file(directory_ + "/committed", O_WRONLY | O_CREAT));
  record_commit(sequence);
  return {};
}

void StoreMarker::record_commit(std::uint64_t sequence) const {
  const std::string text = fmt::format("{:019}\n", sequence);
  std::ignore = ::pwrite(committed_file_.get(), text.data(), text.size(), 0);
}

Error StoreMarker::damaged(std::string_view how) const {
  return {.cause = fmt::format("the store in {} is damaged: {}", directory_, how),
          .remedy = "restore it from a backup, or keep what is whole with `allot-master --salvage`"};
}

Result<> StoreMarker::copy_store_aside() const {
  const std::string copy = store_path() + format_time(wall_clock(), ".damaged-%Y%m%d-%H%M%S");
  std::error_code error;
  std::filesystem::copy(store_path(), copy, error);
  if (error) {
    return fail_errno("copy the store to", copy, error.value());
  }
  log::warning("salvaging the store; it is kept as it was in {}", copy);
  return {};
}

}  // namespace allot
