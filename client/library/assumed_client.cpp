#include "client/library/assumed_client.h"

namespace allot {
namespace {

thread_local Client* assumed_client = nullptr;

}  // namespace

AssumedClient::AssumedClient(Client& client) { assumed_client = &client; }

AssumedClient::~AssumedClient() { assumed_client = nullptr; }

Client* AssumedClient::present() { return assumed_client; }

}  // namespace allot
