#pragma once

#include <set>
#include <string>
#include <vector>

#include "stream/files/messages.h"
#include "stream/files/run_names.h"
#include "stream/files/spool.h"
#include "stream/files/tree.h"
#include "stream/files/whole_file.h"
#include "stream/files/wire.h"

namespace allot::stream {

// Answers a run's node, as the job's owner: gives it the sent files, and takes its results, output and notes.
class SubmitHost {
 public:
  enum class Limits { apply, lifted };

  SubmitHost(Wire& wire, RunNames& names, Limits limits, Progress& progress)
      : wire_(wire), names_(names), limits_(limits), progress_(progress) {}

  // Until the node's farewell, which it gives.
  Result<Farewell> serve();

 private:
  struct Arrived {
    WholeFile file;
    Entry entry;
  };

  // Each fails only if the stream cannot go on.
  Result<> on(const ListSent& request);
  Result<> on(const ReadContents& request);
  Result<> on(const PutResult& request);
  Result<> on(const CommitResults& request);
  Result<> on(const PutOutput& request);
  Result<> on(const WriteNotes& request);
  Result<> on(const Farewell& request);
  static Result<> on(const UseUmask& request);

  Result<> reply(const Result<>& outcome);
  Result<Listing> listing_of(std::uint32_t source);
  void publish_arrived();
  void spare_if_output(const WholeFile& result);
  void note_failure(const Result<>& outcome);
  Result<Fd> open_output(Stream stream, const std::string& path);
  std::vector<std::string> inputs();

  Wire& wire_;
  RunNames& names_;
  Limits limits_;
  Progress& progress_;
  std::vector<SentFile> sources_ = sources_of(names_.launch());
  Volume volume_{"the results"};
  std::vector<Arrived> arrived_;  // they are synced together, which costs little more than one
  std::optional<Error> failure_;
  std::set<std::string> outputs_written_;  // so not to be emptied
  std::optional<Farewell> farewell_;
  std::optional<Receipt> receipt_;  // of the last request
};

}  // namespace allot::stream
