#include "gateway/http.h"

#include <httplib.h>

#include "common/text/strings.h"

namespace allot::web {
namespace {

constexpr std::string_view end_of_head = "\r\n\r\n";

class MemoryStream final : public httplib::Stream {
 public:
  explicit MemoryStream(std::string_view input) : input_(input) {}

  [[nodiscard]] bool is_readable() const override { return true; }
  [[nodiscard]] bool is_writable() const override { return true; }
  ssize_t read(char* into, std::size_t size) override {
    const std::size_t count = input_.copy(into, size);
    input_.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* bytes, std::size_t size) override {
    output.append(bytes, size);
    return static_cast<ssize_t>(size);
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] socket_t socket() const override { return 0; }

  std::string output;

 private:
  std::string_view input_;
};

// The library's own loop gives each connection one of a few threads, so a few that stall would starve the rest.
struct LooplessServer : httplib::Server {
  using Server::process_request;
};

// The library would match a Range with a recursive regex before we could refuse it, and copy the body for each part.
std::string without_ranges(std::string_view head) {
  std::string kept;
  for (const std::string_view line : lines_of(head)) {
    if (!lower(line).starts_with("range:")) {
      kept.append(line).append("\r\n");
    }
  }
  return kept + "\r\n";
}

// Its Brotli is at the slowest setting, which takes seconds for a large cluster.
void allow_only_gzip(httplib::Request& request) {
  const bool takes_gzip = request.get_header_value("Accept-Encoding").contains("gzip");
  request.headers.erase("Accept-Encoding");
  request.set_header("Accept-Encoding", takes_gzip ? "gzip" : "identity");
}

Request request_of(const httplib::Request& parsed) {
  Request request{.method = parsed.method, .path = parsed.path};
  request.query.values.insert(parsed.params.begin(), parsed.params.end());
  for (const auto& [name, value] : parsed.headers) {
    std::string& joined = request.headers.values[lower(name)];
    joined += (joined.empty() ? "" : ",") + value;
  }
  return request;
}

}  // namespace

bool is_enough(std::string_view received) {
  return received.contains(end_of_head) || received.size() >= most_request_bytes;
}

std::string respond(std::string_view received, const std::function<Reply(const Request&)>& answer) {
  const std::size_t head_size = received.substr(0, most_request_bytes).find(end_of_head);
  if (head_size == std::string_view::npos) {
    return "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
  }
  LooplessServer server;
  server.set_pre_routing_handler([&](const httplib::Request& parsed, httplib::Response& response) {
    const Reply reply = answer(request_of(parsed));
    response.status = reply.status;
    response.headers.insert(reply.headers.begin(), reply.headers.end());
    response.set_content(reply.body, std::string{reply.type});
    return httplib::Server::HandlerResponse::Handled;
  });
  const std::string head = without_ranges(received.substr(0, head_size));
  MemoryStream stream{head};
  bool closed = false;
  server.process_request(stream, true, closed, allow_only_gzip);
  return std::move(stream.output);
}

}  // namespace allot::web
