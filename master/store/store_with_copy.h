#pragma once

#include <memory>
#include <string>

#include "master/store/store.h"

namespace allot {

template <class T>
T or_store_failure(Result<T> result) {
  if (!result) {
    throw StoreFailure{result.error().cause};
  }
  return *std::move(result);
}

// A store, and beside it a new one that is being filled to take its place. A crash leaves the old one or the new one,
// whole. Every method but open() may throw StoreFailure.
class StoreWithCopy {
 public:
  static Result<StoreWithCopy> open(const std::string& directory, StoreOptions options = {});
  // Removes a copy that is not whole, and that nobody has open. Returns whether there was one.
  static bool remove_partial_copy(const std::string& directory);

  [[nodiscard]] Store& store() const { return *store_; }
  [[nodiscard]] Store& copy() const { return *copy_; }

  void begin_copy();
  void drop_copy();
  // Returns the folder in which the old store is kept, if it is.
  std::string install_copy(bool keep_old);

 private:
  std::string directory_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Store> copy_;
};

}  // namespace allot
