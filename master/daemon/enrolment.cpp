#include "master/daemon/enrolment.h"

#include "common/link/uplink.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/system/tcp.h"
#include "common/text/endpoint.h"
#include "common/text/strings.h"
#include "master/daemon/claim.h"
#include "master/daemon/membership_file.h"
#include "master/records/records.h"
#include "master/store/replace.h"
#include "master/store/store.h"

namespace allot {
namespace {

constexpr Duration enrolment_timeout = std::chrono::seconds{20};

Result<bool> has_jobs_of_another_cluster(const std::string& state, const Token& token) {
  try {
    const auto store = TRY(Store::open(state));
    const Records records{*store};
    const std::string key = records.setting<StoredAccess>().secret_key;
    return records.setting<Counters>().next_job != Counters{}.next_job &&
           (key.size() != key_bytes || KeyPair::from_secret(key).public_key != token.master_key);
  } catch (const StoreFailure& failure) {
    return fail("cannot read the store in {}: {}", state, failure.what());
  }
}

// The store of another cluster is not to be replaced by a slip of the hand. A damaged one of a pair is.
Result<> check_store_may_go(const ClusterDirectory& directory, const Token& token) {
  const std::string state = directory.master_state();
  const Result<bool> is_foreign = holds_store(state) ? has_jobs_of_another_cluster(state, token) : false;
  const bool is_paired = path_exists(directory.peer_file());
  if (!is_foreign && !is_paired) {
    return fail(is_foreign.error());
  }
  if (!is_foreign.value_or(false)) {
    return {};
  }
  if (is_paired) {
    return fail(Error{
        .cause = fmt::format("{} has the jobs of another cluster than the token's", directory.path()),
        .remedy = fmt::format("if its master has lost its disk, `allot promote` here, and make that host the standby; "
                              "to give them up, `allot down` and move {} away",
                              state)});
  }
  return fail(Error{.cause = fmt::format("{} has the jobs of another cluster", directory.path()),
                    .remedy = fmt::format("set ALLOT_DIR to another directory, or move {} away", state)});
}

// Tries the port, and picks one for port 0.
Result<Address> choose_address(const StandbyTerms& terms, const Token& token) {
  const Address master = address_of_endpoint(token.endpoint);
  const auto socket = listen_tcp(split_address(terms.listen.empty() ? "0.0.0.0" : terms.listen, master.port));
  if (!socket) {
    return fail(Error{.cause = socket.error().cause, .remedy = "choose another with --listen ADDRESS:PORT"});
  }
  return local_address_of(socket->get());
}

Result<replication::Membership> ask_to_enrol(const Token& token, const replication::Enrol& request) {
  EventLoop loop;
  std::optional<Result<replication::Enrolment>> answer;
  std::unique_ptr<Uplink> link;
  const Uplink::Handlers handlers{
      .on_connected = [&] { link->send(std::string{enrolment_prefix} + encode(request)); },
      .on_disconnected = [] {},
      .on_rejected =
          [&] {
            answer = fail(Error{.cause = "the token has expired, was revoked, or has been used",
                                .remedy = "get a new one with `allot token --standby`"});
          },
      .on_frame =
          [&](std::string_view frame) {
            answer = frame.starts_with(enrolment_prefix)
                         ? decode<replication::Enrolment>(frame.substr(enrolment_prefix.size()))
                         : fail("the master's version of allot knows no standby");
          }};
  link = TRY(Uplink::open(loop, token.endpoint, token.master_key, KeyPair::from_secret(token.secret_key), handlers));
  const Time deadline = wall_clock() + enrolment_timeout;
  for (link->pump(); !answer && wall_clock() < deadline; link->pump()) {
    loop.wait(deadline);
  }
  if (!answer) {
    return fail(Error{.cause = fmt::format("the master at {} does not answer", token.endpoint),
                      .remedy = "see that it runs, and that this host can reach that port"});
  }
  replication::Enrolment enrolment = TRY(*std::move(answer));
  if (enrolment.refusal) {
    return fail(*enrolment.refusal);
  }
  return std::move(enrolment.membership);
}

}  // namespace

Result<replication::Membership> membership_with(const replication::Enrol& standby, const HostFacts& master) {
  if (standby.release != ALLOT_VERSION) {
    return fail(Error{.cause = fmt::format("this host has allot {}, and the master {}", standby.release, ALLOT_VERSION),
                      .remedy = "install the same version on both"});
  }
  if (master.serves_everyone && !standby.serves_everyone) {
    return fail(Error{.cause = "the master serves every user, and this standby would serve only you",
                      .remedy = "join as root"});
  }
  if (!master.serves_everyone && (standby.serves_everyone || standby.uid != master.master_uid)) {
    return fail(
        Error{.cause = fmt::format("the cluster is that of user {} alone", std::to_underlying(master.master_uid)),
              .remedy = "join as that user"});
  }
  if (standby.self.key.size() != key_bytes || standby.worker_key.size() != key_bytes ||
      !is_tcp_endpoint(standby.self.endpoint) || !is_tcp_endpoint(standby.master_endpoint) ||
      standby.self.endpoint == standby.master_endpoint) {
    return fail(
        Error{.cause = "the standby needs a key and an address of its own", .remedy = "see --listen and --host"});
  }
  const KeyPair keys = KeyPair::generate();
  return replication::Membership{
      .self = {.host = master.name, .endpoint = standby.master_endpoint, .key = keys.public_key},
      .peer = standby.self,
      .secret_key = keys.secret_key};
}

Result<std::string> enrol_as_standby(const MasterOptions& options, const StandbyTerms& terms) {
  const ClusterDirectory& directory = options.directory;
  const Token token = TRY(Token::parse(terms.token));
  if (!is_tcp_endpoint(token.endpoint)) {
    return fail(Error{.cause = "this token cannot make a standby", .remedy = "get one with `allot token --standby`"});
  }
  TRY(become_owner_of(directory));
  const StoreClaim keeps_masters_out = TRY(StoreClaim::take(directory));
  TRY(check_store_may_go(directory, token));

  const Address bound = TRY(choose_address(terms, token));
  const std::string reachable = bound.is_wildcard() ? host_name() : bound.host;
  const std::string endpoint = tcp_endpoint_at({terms.host.empty() ? reachable : terms.host, bound.port});
  const KeyPair keys = KeyPair::generate();
  const KeyPair worker_keys = KeyPair::generate();
  replication::Membership own =
      TRY(ask_to_enrol(token, {.self = {.host = host_name(), .endpoint = endpoint, .key = keys.public_key},
                               .master_endpoint = token.endpoint,
                               .uid = own_uid(),
                               .serves_everyone = options.shared || own_uid() == root_uid,
                               .release = ALLOT_VERSION,
                               .worker_key = worker_keys.public_key}));
  own.secret_key = keys.secret_key;
  own.listen = bound.text();

  // First, so that no crash leaves a directory in which a new cluster would start.
  TRY(save_membership(directory, own));
  const std::string kept = TRY(make_way_for_new_store(directory.master_state()));
  if (!kept.empty()) {
    fmt::print(stderr, "The store that was here is kept in {}.\n", printable(kept));
  }
  Token for_worker = token;
  for_worker.secret_key = worker_keys.secret_key;
  return for_worker.text();
}

}  // namespace allot
