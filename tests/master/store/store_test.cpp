#include "master/store/store.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <map>
#include <thread>

#include <gmock/gmock.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>

#include "common/system/files.h"
#include "master/store/open_database.h"
#include "tests/support/temporary_directory.h"

namespace allot {
namespace {

using testing::HasSubstr;

// A disk that forgets, as after a power cut, whatever was appended to a log and not synced.
class ForgetfulDisk final : public rocksdb::EnvWrapper {
 public:
  ForgetfulDisk() : EnvWrapper(rocksdb::Env::Default()) {}

  rocksdb::Status NewWritableFile(const std::string& name, std::unique_ptr<rocksdb::WritableFile>* file,
                                  const rocksdb::EnvOptions& options) override {
    auto status = target()->NewWritableFile(name, file, options);
    options_files += name.contains("/OPTIONS-") ? 1 : 0;
    if (status.ok() && name.ends_with(".log")) {
      *file = std::make_unique<Log>(std::move(*file), full);
    }
    return status;
  }

  bool full = false;
  int options_files = 0;

 private:
  class Log final : public rocksdb::WritableFile {
   public:
    Log(std::unique_ptr<rocksdb::WritableFile> file, const bool& is_full) : file_(std::move(file)), full_(is_full) {}

    using WritableFile::Append;
    rocksdb::Status Append(const rocksdb::Slice& bytes) override {
      unsynced_ += bytes.ToStringView();
      return {};
    }
    rocksdb::Status Sync() override {
      return full_ ? rocksdb::Status::NoSpace() : file_->Append(std::exchange(unsynced_, {}));
    }
    rocksdb::Status Flush() override { return {}; }
    std::uint64_t GetFileSize() override { return file_->GetFileSize() + unsynced_.size(); }
    rocksdb::Status Close() override { return file_->Close(); }

   private:
    std::unique_ptr<rocksdb::WritableFile> file_;
    const bool& full_;
    std::string unsynced_;
  };
};

// A disk that takes a merge's record in the manifest, and then fails to sync it.
class DiskThatFailsMerges final : public rocksdb::EnvWrapper {
 public:
  DiskThatFailsMerges() : EnvWrapper(rocksdb::Env::Default()) {}

  rocksdb::Status NewWritableFile(const std::string& name, std::unique_ptr<rocksdb::WritableFile>* file,
                                  const rocksdb::EnvOptions& options) override {
    if (has_failed_) {
      return rocksdb::Status::IOError("the disk has failed");
    }
    auto status = target()->NewWritableFile(name, file, options);
    if (status.ok() && name.contains("/MANIFEST-")) {
      *file = std::make_unique<Manifest>(std::move(*file), *this);
    }
    return status;
  }

 private:
  class Manifest final : public rocksdb::WritableFileWrapper {
   public:
    Manifest(std::unique_ptr<rocksdb::WritableFile> file, DiskThatFailsMerges& disk)
        : WritableFileWrapper(file.get()), file_(std::move(file)), disk_(disk) {}

    rocksdb::Status Sync() override {
      std::array<char, 16> name{};
      ::pthread_getname_np(::pthread_self(), name.data(), name.size());
      if (std::this_thread::get_id() == disk_.writer_ || std::string_view{name.data()}.starts_with("rocksdb")) {
        return file_->Sync();
      }
      disk_.has_failed_ = true;
      return rocksdb::Status::IOError("the disk has failed");
    }

   private:
    std::unique_ptr<rocksdb::WritableFile> file_;
    DiskThatFailsMerges& disk_;
  };

  std::thread::id writer_ = std::this_thread::get_id();
  std::atomic<bool> has_failed_ = false;
};

class StoreTest : public testing::Test {
 protected:
  Result<std::unique_ptr<Store>> open(StoreOptions options = {}) { return Store::open(directory.path(), options); }

  static void commit_records(Store& store, int count) {
    for (int number = 0; number < count; ++number) {
      store.put(Table::jobs, fmt::format("{:04}", number), std::string(100, 'x'));
      store.commit();
    }
  }

  // Commits enough for so many flushes, and notes the keys that it has committed.
  static void fill_files(Store& store, std::size_t flushes, std::vector<std::string>& keys) {
    const std::string value(512U << 10U, 'x');
    while (keys.size() < 4 * flushes) {
      const std::string key = fmt::format("{:08}", keys.size());
      store.put(Table::jobs, key, value);
      store.commit();
      keys.push_back(key);
    }
  }

  static std::vector<std::string> keys_in(const Store& store) {
    std::vector<std::string> keys;
    store.scan(Table::jobs, {}, [&](std::string_view key, std::string_view /*value*/) {
      keys.emplace_back(key);
      return true;
    });
    return keys;
  }

  [[nodiscard]] std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> contents;
    for (const auto& entry : std::filesystem::recursive_directory_iterator{directory.path()}) {
      contents[entry.path()] = read_file(entry.path()).value_or("");
    }
    return contents;
  }

  [[nodiscard]] std::string write_ahead_log() const {
    std::string newest;
    for (const auto& [path, bytes] : files()) {
      newest = path.ends_with(".log") ? path : newest;
    }
    return newest;
  }

  TemporaryDirectory directory;
  ForgetfulDisk disk;
};

TEST_F(StoreTest, DoesNotKeepAFileForEachFlush) {
  constexpr std::size_t flushes = 150;
  std::vector<std::string> keys;
  fill_files(*open().value(), flushes, keys);
  const auto is_table_file = [](const std::string& name) { return name.ends_with(".sst"); };
  EXPECT_LT(std::ranges::count_if(list_directory(directory.path() + "/store"), is_table_file), flushes / 3);
  EXPECT_EQ(keys_in(*open().value()), keys);
}

TEST_F(StoreTest, LosesNothingWhenAMergeCannotBeSynced) {
  DiskThatFailsMerges failing;
  std::vector<std::string> keys;
  EXPECT_THROW(fill_files(*open({.environment = &failing}).value(), 150, keys), StoreFailure);
  const auto reopened = open();
  ASSERT_TRUE(reopened) << reopened.error().cause;
  EXPECT_THAT(keys, testing::Not(testing::IsEmpty()));
  // The commit that failed may have reached the log first.
  std::vector<std::string> with_failed = keys;
  with_failed.push_back(fmt::format("{:08}", keys.size()));
  EXPECT_THAT(keys_in(**reopened), testing::AnyOf(keys, with_failed));
}

TEST_F(StoreTest, ReadsSeeWhatIsStagedOverWhatIsCommitted) {
  const auto store = open().value();
  commit_records(*store, 3);
  store->erase(Table::jobs, "0002");
  store->put(Table::jobs, "0005", "new");
  store->put(Table::nodes, "0003", "in another table");

  EXPECT_THAT(keys_in(*store), testing::ElementsAre("0000", "0001", "0005"));
  EXPECT_EQ(store->get(Table::jobs, "0002"), std::nullopt);
  EXPECT_EQ(store->get_floor(Table::jobs, "0004"), std::string(100, 'x'));
  EXPECT_EQ(store->get_floor(Table::jobs, "0009"), "new");
  EXPECT_EQ(store->get_floor(Table::jobs, "0"), std::nullopt);
}

TEST_F(StoreTest, APowerCutKeepsAllThatWasCommittedAndNothingElse) {
  {
    const auto store = open({.environment = &disk}).value();
    commit_records(*store, 50);
    store->put(Table::jobs, "staged", "");
  }
  EXPECT_EQ(keys_in(*open().value()).size(), 50);
}

TEST_F(StoreTest, AFailedCommitThrowsAndLosesNothingBeforeIt) {
  {
    const auto store = open({.environment = &disk}).value();
    commit_records(*store, 5);
    disk.full = true;
    store->put(Table::jobs, "late", "");
    EXPECT_THROW(store->commit(), StoreFailure);
  }
  EXPECT_EQ(keys_in(*open().value()).size(), 5);
}

TEST_F(StoreTest, ANewOneDoesNotWriteItsOptionsOnceForEachTable) {
  {
    const auto store = open({.environment = &disk}).value();
    store->put(Table::submissions, "key", "in the last table");
    store->commit();
  }
  EXPECT_EQ(disk.options_files, 2);
  EXPECT_EQ(open().value()->get(Table::submissions, "key"), "in the last table");
}

TEST_F(StoreTest, OneWhoseMakingWasInterruptedIsCompleted) {
  {
    rocksdb::Options options;
    options.create_if_missing = true;
    std::unique_ptr<rocksdb::DB> half_made;
    ASSERT_TRUE(open_database(half_made, options, directory.path() + "/store").ok());
    rocksdb::ColumnFamilyHandle* jobs = nullptr;
    ASSERT_TRUE(half_made->CreateColumnFamily({}, "jobs", &jobs).ok());
    ASSERT_TRUE(half_made->DestroyColumnFamilyHandle(jobs).ok());
  }
  commit_records(*open().value(), 1);
  EXPECT_THAT(keys_in(*open().value()), testing::ElementsAre("0000"));
}

TEST_F(StoreTest, ANewerFormatIsRefusedUntouched) {
  commit_records(*open().value(), 1);
  ASSERT_TRUE(replace_file(directory.path() + "/format", fmt::format("{}\n", store_format + 1), 0600));
  const auto before = files();

  EXPECT_THAT(open().error().cause, HasSubstr("newer"));
  EXPECT_THAT(open({.salvage = true}).error().cause, HasSubstr("newer"));
  EXPECT_EQ(files(), before);
}

TEST_F(StoreTest, OneBadByteIsRefusedUntilItIsSalvaged) {
  commit_records(*open().value(), 100);
  std::string log = read_file(write_ahead_log()).value();
  log[log.size() / 2] ^= 1;
  ASSERT_TRUE(replace_file(write_ahead_log(), log, 0600));

  EXPECT_THAT(open().error().cause, HasSubstr("damaged"));
  EXPECT_THAT(keys_in(*open({.salvage = true}).value()).size(), testing::AllOf(testing::Gt(40), testing::Lt(60)));
  EXPECT_TRUE(open());
}

TEST_F(StoreTest, ALogThatWasCutShortIsRefusedEveryTime) {
  commit_records(*open().value(), 100);
  std::filesystem::resize_file(write_ahead_log(), 5000);

  EXPECT_THAT(open().error().cause, HasSubstr("damaged"));
  EXPECT_THAT(open().error().cause, HasSubstr("damaged"));
}

TEST_F(StoreTest, AMissingDatabaseIsNotTakenForANewOne) {
  commit_records(*open().value(), 1);
  std::filesystem::remove_all(directory.path() + "/store");

  EXPECT_THAT(open().error().cause, HasSubstr("damaged"));
}

}  // namespace
}  // namespace allot
