#pragma once

#include <string>
#include <vector>

#include "common/local/cluster_directory.h"
#include "common/protocol/streams.h"
#include "common/system/fd.h"
#include "stream/files/messages.h"
#include "stream/files/progress.h"
#include "stream/files/tree.h"

// This user's folder in the spool of the submit host.
//
//   UID/BUNDLE/HASH        the content of a file that a submission sends
//   UID/BUNDLE/HASH.list   the Listing of the path that has this hash
//   UID/contents/HASH      another link to each content, by which later bundles share it
//   UID/HASH               a Receipt
namespace allot::stream {

// A path that is to be sent, and what it holds.
struct SourceTree {
  std::string path;
  Listing listing;  // without hashes

  // What cannot be sent is added to `warnings`.
  static Result<SourceTree> read(std::string path, Volume& volume, std::vector<std::string>& warnings);
  [[nodiscard]] Result<> check_unchanged_since(Time submitted) const;
};

// What one submission sends.
class Bundle {
 public:
  static Result<Bundle> create(const ClusterDirectory& cluster, const std::string& name);
  // Fault::not_found if it is not on this host.
  static Result<Bundle> open(const ClusterDirectory& cluster, const std::string& name);

  // Once it returns, they survive a power cut.
  Result<> add(std::vector<SourceTree> trees, Progress& progress) const;
  // Fault::not_found if that path has not been added.
  [[nodiscard]] Result<Listing> listing_of(const std::string& source) const;
  [[nodiscard]] std::string content(const std::string& hash) const { return path_ + "/" + hash; }

 private:
  explicit Bundle(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

// Says that a run's output has been added to its file, for as long as the node may not have heard so and send it again.
// A spool that cannot hold one does not keep the output from its file.
class Receipt {
 public:
  // Waits for any other process that has it.
  Receipt(const ClusterDirectory& cluster, const Run& run, Stream stream);

  [[nodiscard]] bool is_signed() const;
  void sign() const;
  void remove() const;

 private:
  std::string path_;
  Fd file_;
};

// Also removes the bundles and receipts that have long been of no use.
Result<> release_bundle(const ClusterDirectory& cluster, const api::ReleaseFiles& release);

}  // namespace allot::stream
