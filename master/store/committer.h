#pragma once

#include <functional>

namespace allot {

// Decides when a turn's writes are safe, and so when its effects may leave. A store on its own says so after its fsync.
// One that is copied elsewhere can say so later, once the copy has them too.
class Committer {
 public:
  using Then = std::function<void(bool wrote)>;

  virtual ~Committer() = default;

  // Commits all that is staged. Each `then` is called after those of earlier commits. May throw StoreFailure.
  virtual void commit_then(Then then) = 0;
};

}  // namespace allot
