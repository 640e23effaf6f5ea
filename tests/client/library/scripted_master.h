#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include <gtest/gtest.h>

#include "client/library/client.h"
#include "common/protocol/codec.h"
#include "common/system/process.h"

namespace allot {

// Stands where a master would, to lose connections at chosen moments. For each request it sends the next list of
// responses, and hangs up if that is empty. Probes are answered outside the script.
class ScriptedMaster {
 public:
  explicit ScriptedMaster(std::vector<std::vector<api::Response>> script)
      : listener_(listen_unix(directory_.client_socket(), 0600).value()),
        thread_([this, script = std::move(script)] { serve(script); }) {}
  ~ScriptedMaster() {
    ::unlink(directory_.client_socket().c_str());
    ::rmdir(directory_.path().c_str());
  }

  [[nodiscard]] Client client() const { return Client{directory_}; }

  template <class Request>
  Request heard(std::size_t number) {
    if (thread_.joinable()) {
      thread_.join();
    }
    return std::get<Request>(heard_.at(number).body);
  }

 private:
  static std::string make_directory() {
    std::string path = testing::TempDir() + "allot-client-XXXXXX";
    return ::mkdtemp(path.data());
  }

  static api::Request next_request(FrameSocket& connection) {
    while (true) {
      api::Request request = decode<api::Request>(connection.receive().value().value()).value();
      if (!std::holds_alternative<api::DescribeCluster>(request.body)) {
        return request;
      }
      EXPECT_TRUE(connection.send(encode(api::Response{api::ClusterInfo{}})));
    }
  }

  void serve(const std::vector<std::vector<api::Response>>& script) {
    std::optional<FrameSocket> connection;
    for (const std::vector<api::Response>& responses : script) {
      if (!connection) {
        ASSERT_TRUE(wait_readable(listener_.get(), std::chrono::minutes{1}));
        connection.emplace(Fd{::accept(listener_.get(), nullptr, nullptr)});
      }
      heard_.push_back(next_request(*connection));
      for (const api::Response& response : responses) {
        EXPECT_TRUE(connection->send(encode(response)));
      }
      if (responses.empty()) {
        connection.reset();
      }
    }
  }

  ClusterDirectory directory_{make_directory()};
  Fd listener_;
  std::vector<api::Request> heard_;
  std::jthread thread_;
};

}  // namespace allot
