#pragma once

namespace allot {

class Client;

// For the gateway, which reads a script for a user who is elsewhere. While one lives, the calls of every Client in its
// thread go through `client`, and so as that user.
class AssumedClient {
 public:
  explicit AssumedClient(Client& client);
  AssumedClient(const AssumedClient&) = delete;
  AssumedClient& operator=(const AssumedClient&) = delete;
  ~AssumedClient();

  // Null if this thread has none.
  static Client* present();
};

}  // namespace allot
