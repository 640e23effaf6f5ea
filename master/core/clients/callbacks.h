#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace allot {

// Functions that wait under a key, each to be called once. It must outlive its handles.
template <class Key, class... Arguments>
class Callbacks {
  using Id = std::pair<Key, std::uint64_t>;

 public:
  using Function = std::function<void(Arguments...)>;

  // Dropping it cancels the call.
  class Handle {
   public:
    Handle() = default;
    Handle(Callbacks& owner, Id id) : owner_(&owner), id_(std::move(id)) {}
    Handle(Handle&& other) noexcept : owner_(std::exchange(other.owner_, nullptr)), id_(std::move(other.id_)) {}
    Handle& operator=(Handle&& other) noexcept {
      Handle replaced{std::move(other)};
      std::swap(owner_, replaced.owner_);
      std::swap(id_, replaced.id_);
      return *this;
    }
    ~Handle() {
      if (owner_ != nullptr) {
        owner_->waiting_.erase(id_);
      }
    }

   private:
    Callbacks* owner_ = nullptr;
    Id id_{};
  };

  [[nodiscard]] Handle add(Key key, Function function) {
    return {*this, waiting_.emplace(Id{std::move(key), ++last_number_}, std::move(function)).first->first};
  }

  // Calls those from `first` to `last`. A function may drop handles, its own too. What it adds waits for the next call.
  void call(const Key& first, const Key& last, Arguments... arguments) {
    std::vector<Id> due;
    for (auto at = waiting_.lower_bound({first, 0}); at != waiting_.end() && at->first.first <= last; ++at) {
      due.push_back(at->first);
    }
    for (const Id& id : due) {
      if (const auto entry = waiting_.extract(id)) {
        entry.mapped()(arguments...);
      }
    }
  }

  [[nodiscard]] std::optional<Key> first_key() const {
    return waiting_.empty() ? std::nullopt : std::optional{waiting_.begin()->first.first};
  }

 private:
  std::map<Id, Function> waiting_;
  std::uint64_t last_number_ = 0;
};

}  // namespace allot
