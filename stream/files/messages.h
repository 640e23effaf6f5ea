#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/model/error.h"
#include "common/model/launch.h"
#include "common/model/run.h"

// What a node asks of the submit host. That host knows the job from the master, and takes no path from the node.
namespace allot::stream {

// A file or folder.
struct Entry {
  std::string name;  // beneath what was listed; empty for that itself
  bool is_folder = false;
  std::uint32_t mode = 0;
  std::uint64_t size = 0;
  Time modified;
  std::string hash;  // of a file that is sent
};

// A folder comes before what it holds.
struct Listing {
  std::vector<Entry> entries;
};

// The job's, for what is made from now on. It has no reply.
struct UseUmask {
  std::uint32_t mask = 0;
};

struct ListSent {
  std::uint32_t source = 0;  // its place in sources_of()
};

struct ReadContent {
  std::string hash;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  // of the whole
};

// Each has a reply, followed by its bytes.
struct ReadContents {
  std::vector<ReadContent> contents;
};

// Its bytes follow. It has no reply.
struct PutResult {
  std::uint32_t pick = 0;  // its place in Transfer::fetch
  Entry entry;
};

// The reply says that all the results are on the disk, or why the first of them is not.
struct CommitResults {};

// Its bytes follow.
struct PutOutput {
  Stream stream = Stream::output;
  std::uint64_t size = 0;
};

struct WriteNotes {
  std::optional<Outcome> outcome;  // none: the job starts
};

// The last, with no reply.
struct Farewell {
  std::string failure;
};

struct FileRequest {
  std::variant<ListSent, ReadContents, PutResult, CommitResults, PutOutput, WriteNotes, Farewell, UseUmask> body;
};

struct FileReply {
  std::optional<Error> error;
  Listing listing;
};

}  // namespace allot::stream
