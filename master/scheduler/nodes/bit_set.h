#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/text/lists.h"

namespace allot::scheduling {

// A set of small numbers. It grows as needed, so sets of different ages combine freely.
class BitSet {
 public:
  class Iterator {
   public:
    Iterator(const BitSet& set, std::size_t word) : set_(&set), word_(word), bits_(set.word(word)) { skip_empty(); }

    std::uint32_t operator*() const { return static_cast<std::uint32_t>(word_ * width + std::countr_zero(bits_)); }
    Iterator& operator++() {
      bits_ &= bits_ - 1;
      skip_empty();
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    void skip_empty() {
      while (bits_ == 0 && word_ < set_->words_.size()) {
        bits_ = set_->word(++word_);
      }
    }

    const BitSet* set_;
    std::size_t word_;
    std::uint64_t bits_;
  };

  void insert(std::uint32_t member) {
    if (member / width >= words_.size()) {
      words_.resize(member / width + 1);
    }
    words_[member / width] |= bit(member);
  }
  void erase(std::uint32_t member) {
    if (member / width < words_.size()) {
      words_[member / width] &= ~bit(member);
    }
  }
  void put(std::uint32_t member, bool present) { present ? insert(member) : erase(member); }
  void clear() { words_.clear(); }

  [[nodiscard]] bool contains(std::uint32_t member) const { return (word(member / width) & bit(member)) != 0; }
  [[nodiscard]] bool empty() const { return !intersects(*this); }
  [[nodiscard]] std::uint32_t count() const {
    return summed<std::uint32_t>(words_, [](std::uint64_t bits) { return std::popcount(bits); });
  }
  [[nodiscard]] bool intersects(const BitSet& other) const {
    for (std::size_t i = 0; i < words_.size(); ++i) {
      if ((words_[i] & other.word(i)) != 0) {
        return true;
      }
    }
    return false;
  }
  [[nodiscard]] bool within(const BitSet& other) const {
    for (std::size_t i = 0; i < words_.size(); ++i) {
      if ((words_[i] & ~other.word(i)) != 0) {
        return false;
      }
    }
    return true;
  }

  // The member that is being visited may be erased.
  [[nodiscard]] Iterator begin() const { return {*this, 0}; }
  [[nodiscard]] Iterator end() const { return {*this, words_.size()}; }

  BitSet& operator&=(const BitSet& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) {
      words_[i] &= other.word(i);
    }
    return *this;
  }
  BitSet& operator-=(const BitSet& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) {
      words_[i] &= ~other.word(i);
    }
    return *this;
  }
  BitSet& operator|=(const BitSet& other) {
    words_.resize(std::max(words_.size(), other.words_.size()));
    for (std::size_t i = 0; i < words_.size(); ++i) {
      words_[i] |= other.word(i);
    }
    return *this;
  }
  friend BitSet operator&(BitSet a, const BitSet& b) { return std::move(a &= b); }
  friend BitSet operator-(BitSet a, const BitSet& b) { return std::move(a -= b); }
  friend BitSet operator|(BitSet a, const BitSet& b) { return std::move(a |= b); }
  friend bool operator==(const BitSet& a, const BitSet& b) {
    return a.words_.size() == b.words_.size() ? a.words_ == b.words_ : a.within(b) && b.within(a);
  }

 private:
  static constexpr std::uint32_t width = 64;

  static std::uint64_t bit(std::uint32_t member) { return std::uint64_t{1} << (member % width); }
  [[nodiscard]] std::uint64_t word(std::size_t index) const { return index < words_.size() ? words_[index] : 0; }

  std::vector<std::uint64_t> words_;
};

}  // namespace allot::scheduling
