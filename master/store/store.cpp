#include "master/store/store.h"

#include <array>
#include <cstdarg>
#include <cstdio>
#include <span>

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/write_batch_with_index.h>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "common/text/lists.h"
#include "master/store/open_database.h"
#include "master/store/small_files.h"
#include "master/store/store_marker.h"

namespace allot {
namespace {

// In the order of Table.
constexpr std::array family_names{
    "default",  "jobs",         "payloads",   "receipts",          "progress",     "runs",    "steps",
    "finished", "finish_times", "endings",    "attempts",          "nodes",        "tokens",  "windows",
    "usage",    "events",       "failures",   "payload_uses",      "dependents",   "charges", "totals",
    "history",  "drafts",       "deliveries", "scattered_endings", "step_records", "notices", "api_tokens"};
static_assert(family_names.size() == std::to_underlying(Table::api_tokens) + 1);

// RocksDB's own LOG file aborts the process when the disk is full.
class ErrorsToOurLog final : public rocksdb::Logger {
 public:
  ErrorsToOurLog() : Logger(rocksdb::ERROR_LEVEL) {}

  using Logger::Logv;
  void Logv(const char* layout, va_list arguments) override {
    std::array<char, 1024> text{};
    std::vsnprintf(text.data(), text.size(), layout, arguments);
    log::warning("store: {}", text.data());
  }
  void LogHeader(const char* /*layout*/, va_list /*arguments*/) override {}
};

// So does the first write after its automatic recovery. We reopen instead.
class NoAutomaticRecovery final : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* recover) override {
    *recover = false;
  }
};

rocksdb::DBOptions database_options(const StoreOptions& wanted, bool is_new) {
  rocksdb::DBOptions options;
  if (wanted.environment != nullptr) {
    options.env = wanted.environment;
  }
  options.create_if_missing = is_new;
  options.create_missing_column_families = true;
  // The default stops at the first damage in the log, and calls that success.
  options.wal_recovery_mode = wanted.salvage ? rocksdb::WALRecoveryMode::kPointInTimeRecovery
                                             : rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.track_and_verify_wals_in_manifest = true;
  options.info_log = std::make_shared<ErrorsToOurLog>();
  options.listeners.push_back(std::make_shared<NoAutomaticRecovery>());
  options.max_bgerror_resume_count = 0;
  options.allow_fallocate = false;
  options.db_write_buffer_size = 4U << 20U;
  options.max_total_wal_size = 2U << 20U;  // a restart reads it all
  options.max_open_files = 256;
  options.max_file_opening_threads = 1;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.allow_concurrent_memtable_write = false;
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> families() {
  rocksdb::BlockBasedTableOptions blocks;
  blocks.block_cache = rocksdb::NewLRUCache(2U << 20U, 0);
  blocks.format_version = 5;  // a build with an older RocksDB must be able to read what this one writes
  blocks.block_size = 16U << 10U;
  blocks.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(blocks));
  options.write_buffer_size = 2U << 20U;
  options.max_write_buffer_number = 4;  // so that a burst of writes does not wait for a flush
  options.arena_block_size = 64U << 10U;
  options.target_file_size_base = 8U << 20U;
  options.compression = rocksdb::kLZ4Compression;
  // Without this, RocksDB 7 may move a flushed file in between two that SmallFileMerger is merging, and abort.
  options.compression_per_level = {options.compression};
  auto all =
      transformed(family_names, [&](const char* name) { return rocksdb::ColumnFamilyDescriptor{name, options}; });
  // Their keys come in no order, so compaction would write their large values over and over. These go to files of their
  // own instead, each of which is deleted once all in it is. Rows mostly go in the order in which they came.
  for (const Table table : {Table::payloads, Table::submissions}) {
    rocksdb::ColumnFamilyOptions& bulky = all[std::to_underlying(table)].options;
    bulky.enable_blob_files = true;
    bulky.min_blob_size = 8U << 10U;
    bulky.blob_compression_type = rocksdb::kLZ4Compression;
  }
  return all;
}

rocksdb::WriteBatchWithIndex empty_batch() {
  return rocksdb::WriteBatchWithIndex{rocksdb::BytewiseComparator(), 0, /*overwrite_key=*/true};
}

// Debian's build asserts that a slice's pointer is not null, as an empty view's may be.
rocksdb::Slice slice(std::string_view bytes) { return bytes.empty() ? rocksdb::Slice{} : rocksdb::Slice{bytes}; }

void require(const rocksdb::Status& status) {
  if (!status.ok()) {
    throw StoreFailure{status.ToString()};
  }
}

// It holds no iterator between reads, since that would pin memory and files for as long as its reader dawdles.
class StoreSnapshot final : public Snapshot {
 public:
  StoreSnapshot(rocksdb::DB& db, std::span<rocksdb::ColumnFamilyHandle* const> families)
      : db_(db), families_(families), moment_(&db) {}

  bool read_on(const Visitor& visit) override {
    rocksdb::ReadOptions options;
    options.snapshot = moment_.snapshot();
    options.fill_cache = false;
    for (; table_ < families_.size(); ++table_, from_.clear()) {
      const std::unique_ptr<rocksdb::Iterator> at{db_.NewIterator(options, families_[table_])};
      for (at->Seek(slice(from_)); at->Valid(); at->Next()) {
        if (!visit(static_cast<Table>(table_), at->key().ToStringView(), at->value().ToStringView())) {
          from_ = at->key().ToString() + '\0';
          return true;
        }
      }
      require(at->status());
    }
    return false;
  }

 private:
  rocksdb::DB& db_;
  std::span<rocksdb::ColumnFamilyHandle* const> families_;
  rocksdb::ManagedSnapshot moment_;
  std::size_t table_ = 0;
  std::string from_;
};

}  // namespace

struct Store::Database {
  explicit Database(StoreMarker opened) : marker(std::move(opened)) {}
  ~Database() {
    merger.reset();
    for (auto* handle : handles) {
      db->DestroyColumnFamilyHandle(handle).PermitUncheckedError();
    }
  }

  // Open() writes its options file, and parses it back, once for each family that it creates. So a new database gets
  // them from one call instead. Open() still completes one whose making was interrupted.
  rocksdb::Status open(const rocksdb::DBOptions& options) {
    std::vector<rocksdb::ColumnFamilyDescriptor> at_once = families();
    std::vector<rocksdb::ColumnFamilyDescriptor> afterwards;
    if (!path_exists(marker.store_path() + "/CURRENT")) {
      afterwards.assign(at_once.begin() + 1, at_once.end());
      at_once.resize(1);
    }
    rocksdb::Status status = open_database(db, options, marker.store_path(), at_once, &handles);
    if (status.ok() && !afterwards.empty()) {
      std::vector<rocksdb::ColumnFamilyHandle*> created;
      status = db->CreateColumnFamilies(afterwards, &created);
      handles.insert(handles.end(), created.begin(), created.end());
    }
    return status;
  }

  [[nodiscard]] rocksdb::ColumnFamilyHandle* family(Table table) const { return handles[std::to_underlying(table)]; }
  std::unique_ptr<rocksdb::Iterator> iterator(Table table, const rocksdb::ReadOptions& options = {}) {
    rocksdb::Iterator* committed = db->NewIterator(options, family(table));
    const bool any_staged = staged.GetWriteBatch()->Count() > 0;
    return std::unique_ptr<rocksdb::Iterator>{any_staged ? staged.NewIteratorWithBase(family(table), committed)
                                                         : committed};
  }

  StoreMarker marker;
  std::unique_ptr<rocksdb::DB> db;
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  rocksdb::WriteBatchWithIndex staged = empty_batch();
  std::optional<SmallFileMerger> merger{std::in_place};
};

Result<std::unique_ptr<Store>> Store::open(const std::string& directory, StoreOptions options) {
  TRY(make_directories(directory, 0700));
  auto database = std::make_unique<Database>(TRY(StoreMarker::read(directory)));
  TRY(make_directories(database->marker.store_path(), 0700));
  if (options.salvage) {
    TRY(database->marker.copy_store_aside());
  }
  const auto status = database->open(database_options(options, database->marker.is_new()));
  if (status.IsNoSpace()) {
    return fail(Error{.cause = status.ToString(), .remedy = "free some space there", .fault = Fault::unavailable});
  }
  if (const std::string text = status.ToString();
      status.IsIOError() && (text.contains("While lock file") || text.contains("lock hold by current process"))) {
    return fail(Error{.cause = fmt::format("cannot lock the store in {}: {}", directory, text),
                      .remedy = "stop the master that has it open, or use a file system that has locks",
                      .fault = Fault::denied});
  }
  if (!status.ok()) {
    return fail(database->marker.damaged(status.ToString()));
  }
  TRY(database->marker.accept(database->db->GetLatestSequenceNumber(), options.salvage));
  return std::unique_ptr<Store>{new Store{std::move(database)}};
}

Store::Store(std::unique_ptr<Database> database) : database_(std::move(database)) {}
Store::~Store() = default;

void Store::put(Table table, std::string_view key, std::string_view value) {
  require(database_->staged.Put(database_->family(table), slice(key), slice(value)));
}

void Store::erase(Table table, std::string_view key) {
  require(database_->staged.Delete(database_->family(table), slice(key)));
}

std::optional<std::string> Store::get(Table table, std::string_view key) const {
  std::string value;
  const auto status =
      database_->staged.GetFromBatchAndDB(database_->db.get(), {}, database_->family(table), slice(key), &value);
  if (status.IsNotFound()) {
    return std::nullopt;
  }
  require(status);
  return value;
}

std::optional<std::string> Store::get_floor(Table table, std::string_view key) const {
  const auto at = database_->iterator(table);
  at->SeekForPrev(slice(key));
  require(at->status());
  return at->Valid() ? std::optional{at->value().ToString()} : std::nullopt;
}

void Store::scan(Table table, std::string_view from, const Visitor& visit) const {
  const auto at = database_->iterator(table);
  for (at->Seek(slice(from)); at->Valid() && visit(at->key().ToStringView(), at->value().ToStringView());) {
    at->Next();
  }
  require(at->status());
}

void Store::scan_between(Table table, std::string_view from, std::string_view before, const Visitor& visit) const {
  const rocksdb::Slice bound = slice(before);
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &bound;
  const auto at = database_->iterator(table, options);
  // The bound holds only for what is committed.
  for (at->Seek(slice(from));
       at->Valid() && at->key().compare(bound) < 0 && visit(at->key().ToStringView(), at->value().ToStringView());) {
    at->Next();
  }
  require(at->status());
}

std::unique_ptr<Snapshot> Store::snapshot() const {
  return std::make_unique<StoreSnapshot>(*database_->db, database_->handles);
}

bool Store::has(Table table) { return std::to_underlying(table) < family_names.size(); }

bool Store::commit() {
  rocksdb::WriteBatch* batch = database_->staged.GetWriteBatch();
  if (batch->Count() == 0) {
    return false;
  }
  require(database_->merger->advance(batch->GetDataSize(), *database_->db, database_->handles));
  rocksdb::WriteOptions durably;
  durably.sync = true;
  require(database_->db->Write(durably, batch));
  // A batch keeps its buffer when it is cleared.
  constexpr std::size_t worth_keeping = 1U << 20U;
  if (batch->GetDataSize() > worth_keeping) {
    database_->staged = empty_batch();
  } else {
    database_->staged.Clear();
  }
  database_->marker.record_commit(database_->db->GetLatestSequenceNumber());
  return true;
}

}  // namespace allot
