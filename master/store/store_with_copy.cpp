#include "master/store/store_with_copy.h"

#include <cstdio>
#include <filesystem>

#include "common/model/try.h"
#include "common/system/atomic_file.h"
#include "common/system/fd.h"
#include "master/store/replace.h"

namespace allot {
namespace {

constexpr const char* partial_copy = "/copying";
constexpr const char* whole_copy = "/copied";

void remove_folder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

// Safe to repeat.
Result<std::string> move_copy_in(const std::string& directory) {
  const std::string copy = directory + whole_copy;
  std::string aside = holds_store(copy) ? TRY(replace_store(directory, copy)) : "";
  remove_folder(copy);
  return aside;
}

}  // namespace

Result<StoreWithCopy> StoreWithCopy::open(const std::string& directory, StoreOptions options) {
  StoreWithCopy stores;
  stores.directory_ = directory;
  stores.drop_copy();
  TRY(move_copy_in(directory));
  stores.store_ = TRY(Store::open(directory, options));
  return stores;
}

bool StoreWithCopy::remove_partial_copy(const std::string& directory) {
  const bool was_there = path_exists(directory + partial_copy);
  remove_folder(directory + partial_copy);
  return was_there;
}

void StoreWithCopy::begin_copy() {
  drop_copy();
  copy_ = or_store_failure(Store::open(directory_ + partial_copy));
}

void StoreWithCopy::drop_copy() {
  copy_.reset();
  remove_partial_copy(directory_);
}

std::string StoreWithCopy::install_copy(bool keep_old) {
  copy_.reset();
  store_.reset();
  const std::string from = directory_ + partial_copy;
  const std::string to = directory_ + whole_copy;
  or_store_failure(std::rename(from.c_str(), to.c_str()) == 0 ? sync_directory(directory_) : fail_errno("move", from));
  std::string aside = or_store_failure(move_copy_in(directory_));
  store_ = or_store_failure(Store::open(directory_));
  if (keep_old) {
    return aside;
  }
  remove_folder(aside);
  return "";
}

}  // namespace allot
