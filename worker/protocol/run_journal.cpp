#include "worker/protocol/run_journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"

namespace allot::worker {
namespace {

constexpr std::uint32_t journal_format = 1;
constexpr std::size_t page_bytes = 4096;
constexpr std::size_t reason_bytes = 1000;
constexpr off_t header_offset = 0;
using PageLength = std::uint32_t;

off_t offset_of(std::uint32_t page) { return static_cast<off_t>((page + std::size_t{1}) * page_bytes); }

Result<> write_page(int file, off_t offset, std::string_view bytes) {
  std::array<char, page_bytes> page{};
  const auto length = static_cast<PageLength>(bytes.size());
  if (sizeof length + length > page.size()) {
    return fail("a run's record of {} bytes does not fit the journal", length);
  }
  std::memcpy(page.data(), &length, sizeof length);
  bytes.copy(page.data() + sizeof length, length);
  const auto written = ::pwrite(file, page.data(), page.size(), offset);
  if (written != static_cast<ssize_t>(page.size())) {
    return fail_errno("write", "the journal of runs", written < 0 ? errno : ENOSPC);
  }
  return {};
}

// Empty for a free page.
std::string read_page(int file, off_t offset) {
  std::array<char, page_bytes> page{};
  if (::pread(file, page.data(), page.size(), offset) <= 0) {
    return {};
  }
  PageLength length = 0;
  std::memcpy(&length, page.data(), sizeof length);
  return {page.data() + sizeof length, std::min<std::size_t>(length, page.size() - sizeof length)};
}

void shorten(std::string& reason) { reason.resize(std::min(reason.size(), reason_bytes)); }

}  // namespace

Result<RunJournal> RunJournal::open(const std::string& path) { return RunJournal{TRY(open_file(path, O_RDWR))}; }

Result<RunJournal> RunJournal::open_or_create(const std::string& path) {
  RunJournal journal{TRY(open_file(path, O_RDWR | O_CREAT))};
  const int file = journal.file_.get();
  const auto header = decode<JournalHeader>(read_page(file, header_offset));
  if (header && header->format > journal_format) {
    return fail({.cause = fmt::format("{} was written by a newer allot", path), .remedy = "upgrade this node"});
  }
  std::vector<std::uint32_t> damaged;
  for (std::uint32_t page = 0, count = journal.page_count(); page < count; ++page) {
    // A supervisor may be writing the page just now, so look twice.
    if (!journal.read(page) && !read_page(file, offset_of(page)).empty() && !journal.read(page)) {
      damaged.push_back(page);
    }
  }
  if (!header || !damaged.empty()) {
    TRY(write_page(file, header_offset, encode(JournalHeader{.format = journal_format, .identity = random_number()})));
  }
  for (const auto page : damaged) {
    journal.erase(page);
  }
  return journal;
}

std::uint64_t RunJournal::identity() const {
  return decode<JournalHeader>(read_page(file_.get(), header_offset)).value_or(JournalHeader{}).identity;
}

std::uint32_t RunJournal::page_count() const {
  struct stat status{};
  if (::fstat(file_.get(), &status) != 0 || status.st_size == 0) {
    return 0;
  }
  return static_cast<std::uint32_t>((status.st_size - 1) / page_bytes);
}

std::vector<RunRecord> RunJournal::records() const {
  std::vector<RunRecord> found;
  for (std::uint32_t page = 0, count = page_count(); page < count; ++page) {
    if (auto record = read(page)) {
      found.push_back(*std::move(record));
    }
  }
  return found;
}

std::optional<RunRecord> RunJournal::read(std::uint32_t page) const {
  auto record = decode<RunRecord>(read_page(file_.get(), offset_of(page)));
  if (!record || record->page != page) {
    return std::nullopt;
  }
  return *std::move(record);
}

Result<> RunJournal::write(const RunRecord& record) const {
  auto kept = record;
  if (kept.end) {
    shorten(kept.end->outcome.detail);
  }
  if (kept.fault) {
    shorten(kept.fault->reason);
  }
  return write_page(file_.get(), offset_of(record.page), encode(kept));
}

void RunJournal::erase(std::uint32_t page) const {
  // If this fails the run is reported once more, which is harmless.
  std::ignore = write_page(file_.get(), offset_of(page), {});
}

}  // namespace allot::worker
