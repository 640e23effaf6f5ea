#include "client/output/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <queue>
#include <tuple>
#include <utility>

#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/lists.h"

namespace allot {
namespace {

constexpr std::size_t spool_block_bytes = 8192;

Result<Fd> nameless_file() {
  std::string path = environment_variable("TMPDIR").value_or("/tmp") + "/allot-listing-XXXXXX";
  Fd file{::mkostemp(path.data(), O_CLOEXEC)};
  if (!file) {
    return fail_errno("create", path);
  }
  ::unlink(path.c_str());
  return file;
}

void append_with_size(std::string& bytes, const std::string& text) {
  const std::size_t size = text.size();
  std::array<char, sizeof size> size_bytes{};
  std::memcpy(size_bytes.data(), &size, sizeof size);
  bytes.append(size_bytes.data(), size_bytes.size()).append(text);
}

// Reads one sorted batch of the file, a row at a time.
class BatchReader {
 public:
  BatchReader(int file, std::uint64_t begin, std::uint64_t end) : file_(file), offset_(begin), end_(end) {}

  // Null after the last. It lasts until the next call.
  const Spool::Row* next() {
    if (unread_ == block_.size() && offset_ == end_) {
      return nullptr;
    }
    row_.key = take_with_size();
    row_.text = take_with_size();
    return &row_;
  }

 private:
  std::string take_with_size() {
    std::size_t size = 0;
    std::memcpy(&size, take(sizeof size).data(), sizeof size);
    return take(size);
  }

  std::string take(std::size_t size) {
    std::string bytes;
    while (bytes.size() < size) {
      if (unread_ == block_.size()) {
        read_block();
      }
      const std::size_t count = std::min(size - bytes.size(), block_.size() - unread_);
      bytes.append(block_, unread_, count);
      unread_ += count;
    }
    return bytes;
  }

  void read_block() {
    block_.resize(std::min<std::uint64_t>(spool_block_bytes, end_ - offset_));
    const ssize_t count = ::pread(file_, block_.data(), block_.size(), static_cast<off_t>(offset_));
    if (count <= 0) {
      complain(fail_errno("read", "the listing's temporary file", count == 0 ? EIO : errno).error().line());
      std::_Exit(EXIT_FAILURE);
    }
    block_.resize(static_cast<std::size_t>(count));
    offset_ += block_.size();
    unread_ = 0;
  }

  int file_;
  std::uint64_t offset_;
  std::uint64_t end_;
  std::string block_;
  std::size_t unread_ = 0;  // where in the block
  Spool::Row row_;
};

}  // namespace

void Spool::add(std::string text, std::string key) {
  ++size_;
  bytes_in_memory_ += sizeof(Row) + text.capacity() + key.capacity();
  rows_.push_back({std::move(key), std::move(text)});
  if (bytes_in_memory_ > most_in_memory_ && !move_to_file()) {
    most_in_memory_ = std::numeric_limits<std::size_t>::max();
  }
}

std::vector<const Spool::Row*> Spool::sorted_rows() const {
  std::vector<const Row*> sorted = transformed(rows_, [](const Row& row) { return &row; });
  if (!std::ranges::is_sorted(sorted, {}, &Row::key)) {
    std::ranges::stable_sort(sorted, {}, &Row::key);
  }
  return sorted;
}

Result<> Spool::move_to_file() {
  if (!file_) {
    file_ = TRY(nameless_file());
  }
  std::string bytes;
  bytes.reserve(bytes_in_memory_);
  for (const Row* row : sorted_rows()) {
    append_with_size(bytes, row->key);
    append_with_size(bytes, row->text);
  }
  TRY(write_all(file_.get(), bytes));
  batch_ends_.push_back((batch_ends_.empty() ? 0 : batch_ends_.back()) + bytes.size());
  rows_.clear();
  bytes_in_memory_ = 0;
  return {};
}

// A merge of the batches and of the rows in memory, which came last.
void Spool::for_each(const std::function<void(const std::string& text)>& visit) const {
  std::vector<BatchReader> batches;
  batches.reserve(batch_ends_.size());
  for (std::uint64_t begin = 0; const std::uint64_t end : batch_ends_) {
    batches.emplace_back(file_.get(), std::exchange(begin, end), end);
  }
  const std::vector<const Row*> in_memory = sorted_rows();
  auto next_in_memory = in_memory.begin();

  using Head = std::pair<const Row*, std::size_t>;  // and its source
  const auto is_later = [](const Head& a, const Head& b) {
    return std::tie(a.first->key, a.second) > std::tie(b.first->key, b.second);
  };
  std::priority_queue<Head, std::vector<Head>, decltype(is_later)> heads{is_later};
  const auto advance = [&](std::size_t source) {
    if (source == batches.size()) {
      if (next_in_memory != in_memory.end()) {
        heads.emplace(*next_in_memory++, source);
      }
    } else if (const Row* row = batches[source].next()) {
      heads.emplace(row, source);
    }
  };
  for (std::size_t source = 0; source <= batches.size(); ++source) {
    advance(source);
  }
  while (!heads.empty()) {
    const auto [row, source] = heads.top();
    heads.pop();
    visit(row->text);
    advance(source);
  }
}

void Spool::print() const { for_each(print_text); }

std::string key_of_number(std::int64_t number) {
  return fmt::format("{:016x}", static_cast<std::uint64_t>(number) ^ (std::uint64_t{1} << 63U));
}

}  // namespace allot
