#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "common/model/error.h"

namespace allot::scheduling {

// A sorted map that is walked about as fast as a vector, where a tree would miss the cache at every step. Its items
// lie in chunks, so that a change moves only a few. Any change invalidates all iterators.
template <class Key, class Value>
class FlatMap {
 public:
  struct Item {
    Key key;
    Value value;
  };
  using Chunk = std::vector<Item>;

  class Iterator {
   public:
    using value_type = Item;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Chunk* chunk, std::size_t index) : chunk_(chunk), index_(index) {}

    const Item& operator*() const { return (*chunk_)[index_]; }
    const Item* operator->() const { return &**this; }
    Iterator& operator++() {
      if (++index_ == chunk_->size()) {
        *this = {chunk_ + 1, 0};
      }
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator{*this}); }
    bool operator==(const Iterator&) const = default;

   private:
    const Chunk* chunk_ = nullptr;
    std::size_t index_ = 0;
  };

  // The key must be new.
  void insert(const Key& key, const Value& value) {
    ++size_;
    if (chunks_.empty() || last_key(chunks_.back()) < key) {
      const bool fits = !chunks_.empty() && chunks_.back().size() < longest_chunk;
      (fits ? chunks_.back() : chunks_.emplace_back()).push_back({key, value});
      return;
    }
    auto chunk = std::ranges::lower_bound(chunks_, key, {}, last_key);
    if (chunk->size() == longest_chunk) {
      Chunk second_half(chunk->begin() + (longest_chunk / 2), chunk->end());
      chunk->resize(longest_chunk / 2);
      chunk = chunks_.insert(chunk + 1, std::move(second_half));
      chunk -= key < last_key(chunk[-1]) ? 1 : 0;
    }
    chunk->insert(std::ranges::lower_bound(*chunk, key, {}, &Item::key), {key, value});
  }

  // The key must be there.
  void erase(const Key& key) {
    const auto chunk = std::ranges::lower_bound(chunks_, key, {}, last_key);
    invariant(chunk != chunks_.end(), "what is erased is there");
    chunk->erase(std::ranges::lower_bound(*chunk, key, {}, &Item::key));
    --size_;
    if (chunk->empty()) {
      chunks_.erase(chunk);
    }
  }

  [[nodiscard]] Iterator lower_bound(const Key& key) const {
    const auto chunk = std::ranges::lower_bound(chunks_, key, {}, last_key);
    if (chunk == chunks_.end()) {
      return end();
    }
    return Iterator(&*chunk, std::ranges::lower_bound(*chunk, key, {}, &Item::key) - chunk->begin());
  }

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const Item& front() const { return *begin(); }
  [[nodiscard]] Iterator begin() const { return {chunks_.data(), 0}; }
  [[nodiscard]] Iterator end() const { return {chunks_.data() + chunks_.size(), 0}; }

 private:
  static constexpr std::size_t longest_chunk = 128;

  static const Key& last_key(const Chunk& chunk) { return chunk.back().key; }

  std::vector<Chunk> chunks_;  // none is empty
  std::size_t size_ = 0;
};

}  // namespace allot::scheduling
