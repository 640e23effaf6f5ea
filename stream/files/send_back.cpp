#include "stream/files/send_back.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "stream/files/tree.h"
#include "stream/files/url.h"

namespace allot::stream {

Result<Shortfall> send_results(const Results& results, HostLink& host, Progress& progress) {
  Shortfall shortfall = results.failure;
  progress.begin("sending its results", summed(results.files, [](const auto& file) { return file.put.entry.size; }));
  bool has_put = false;
  for (const Results::File& result : results.files) {
    const std::string shown = printable(result.path);
    const Fd file{::open(result.path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    if (!file || !result.url.empty()) {
      const Result<> done = file ? upload(file.get(), result.url) : fail_errno("read", shown);
      shortfall = shortfall || done ? shortfall : done.error();
      continue;
    }
    Wire& wire = *TRY(host.wire());
    TRY(wire.send(FileRequest{result.put}));
    TRY(wire.send_file(file.get(), shown, 0, result.put.entry.size, progress));
    has_put = true;
  }
  const Shortfall refused = has_put ? TRY(host.ask({CommitResults{}})).error : std::nullopt;
  return shortfall ? shortfall : refused;
}

Result<Shortfall> send_output(const RunFiles& files, bool limited, HostLink& host, Progress& progress) {
  Shortfall shortfall;
  for (const Stream stream : {Stream::output, Stream::error}) {
    const std::string path = files.output(stream);
    const Fd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    struct stat status{};
    if ((stream == Stream::error && path == files.output(Stream::output)) || ::fstat(file.get(), &status) != 0 ||
        !S_ISREG(status.st_mode)) {
      continue;
    }
    const Entry entry = entry_of("", status);
    if (const Result<> counted = limited ? Volume{"its output files"}.add(entry) : Result<>{}; !counted) {
      shortfall = counted.error();
      continue;
    }
    progress.begin("sending its output", entry.size);
    Wire& wire = *TRY(host.wire());
    TRY(wire.send(FileRequest{PutOutput{.stream = stream, .size = entry.size}}));
    TRY(wire.send_file(file.get(), path, 0, entry.size, progress));
    if (const Shortfall refused = TRY(host.reply()).error) {
      shortfall = refused;
    } else {
      ::unlink(path.c_str());
    }
  }
  return shortfall;
}

}  // namespace allot::stream
