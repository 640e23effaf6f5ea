#include "stream/files/url.h"

#include <unistd.h>

#include "common/model/try.h"
#include "common/system/children.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/strings.h"
#include "stream/files/tree.h"

namespace allot::stream {
namespace {

// A password or a signature would show in the job's reason, which everyone can read.
std::string without_secrets(std::string url) {
  url.resize(std::min(url.find('?'), url.size()));
  const std::size_t host = url.find("://") + 3;
  if (const std::size_t at = url.rfind('@', url.find('/', host)); at != std::string::npos && at >= host) {
    url.erase(host, at + 1 - host);
  }
  return printable(url);
}

// The URL is not among the arguments, for the same reason.
Result<> run_curl(const std::string& url, const std::string& more_options, int output, int upload) {
  const std::string options = fmt::format(
      "fail\nsilent\nshow-error\nlocation\ngloboff\nconnect-timeout 60\nspeed-time 300\nspeed-limit 1\n"
      "proto =http,https,ftp,ftps,file\nurl \"{}\"\n{}",
      backslashed(printable(url), "\"\\"), more_options);
  const Fd input = TRY(memory_file(options));
  Pipe errors = TRY(make_pipe());
  Process curl = TRY(Process::start(
      {.arguments = {"curl", "--config", "-"}, .descriptors = {input.get(), output, errors.write.get(), upload}}));
  errors.write.reset();
  const std::string words = read_all(errors.read.get(), "curl").value_or("");
  if (const int status = curl.wait(); status != 0) {
    return trim(words).empty() ? fail("curl exited with code {}", status) : fail("{}", printable(trim(words)));
  }
  return {};
}

}  // namespace

Result<> download(const std::string& url, int file) {
  return within("cannot read " + without_secrets(url), run_curl(url, "", file, -1));
}

Result<> upload(int file, const std::string& url) {
  return within("cannot write " + without_secrets(url),
                run_curl(url, "ftp-create-dirs\nupload-file /proc/self/fd/3\n", -1, file));
}

std::string url_beneath(const std::string& url, std::string_view name) {
  return beneath(url, percent_encoded(name, "/-._~"));
}

}  // namespace allot::stream
