// What the daemons read from sockets and files.

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "common/link/keys.h"
#include "common/local/frame_socket.h"
#include "common/model/try.h"
#include "common/protocol/codec.h"
#include "common/steps/reliable_stream.h"
#include "common/stream/stream_cipher.h"
#include "common/system/files.h"
#include "gateway/guard.h"
#include "gateway/http/server.h"
#include "master/backup/archive.h"
#include "master/etcd/program/gateway.h"
#include "master/records/stored.h"
#include "master/replication/messages.h"
#include "master/simulate/replay.h"
#include "stream/files/messages.h"
#include "stream/files/tree.h"
#include "tests/fuzz/daemons/fuzzers.h"
#include "tests/fuzz/daemons/messages.h"
#include "tests/fuzz/daemons/reel.h"
#include "tests/support/memory_tables.h"
#include "worker/host/cgroup.h"
#include "worker/protocol/messages.h"
#include "worker/protocol/run_journal.h"
#include "worker/steps/pmi/pmi1.h"

namespace allot::fuzz {
namespace {

template <class Message>
Parser decoder(std::string name, const std::vector<Message>& samples) {
  const auto rewritten = [](std::string_view bytes) -> Result<std::string> {
    return encode(TRY(decode<Message>(bytes)));
  };
  Parser parser{std::move(name), round_trips(rewritten, std::identity{})};
  std::ranges::transform(samples, std::back_inserter(parser.samples), encode<Message>);
  return parser;
}

// However the bytes are cut, the frames must add up to a start of them.
bool accepts_frames(std::string_view bytes) {
  std::array<int, 2> ends{};
  invariant(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "there must be a socket");
  const Fd writer{ends[0]};
  FrameSocket reader{Fd{ends[1]}};
  std::string_view unread = bytes;
  for (std::size_t at = 0, piece = 1; at < bytes.size(); at += piece++) {
    write_all(writer.get(), bytes.substr(at, piece)).value();
    auto frame = reader.receive();
    for (; frame && *frame; frame = reader.receive()) {
      invariant(unread.substr(sizeof(std::uint32_t)).starts_with(**frame), "a frame must be what was sent");
      unread.remove_prefix(sizeof(std::uint32_t) + (*frame)->size());
    }
    if (!frame) {
      return false;
    }
  }
  return unread.empty();
}

std::string led_by_length(const std::string& bytes) {
  const auto length = static_cast<std::uint32_t>(bytes.size());
  return std::string{reinterpret_cast<const char*>(&length), sizeof length} + bytes;
}

// The input is the first page, after a sound header.
bool accepts_ledger(std::string_view bytes) {
  const Fd file{::memfd_create("ledger", 0)};
  const std::string path = fmt::format("/proc/self/fd/{}", file.get());
  worker::RunJournal::open_or_create(path).value();
  ::lseek(file.get(), 0, SEEK_END);
  write_all(file.get(), bytes).value();
  const worker::RunJournal ledger = worker::RunJournal::open_or_create(path).value();
  const auto records = ledger.records();
  return !records.empty() && ledger.write(records.front());
}

// Each line is of one of two ranks, by the parity of its length.
bool accepts_pmi(std::string_view text) {
  std::vector<std::string> contributions;
  bool aborted = false;
  pmi::MpiGroup membership{{.name = "w", .layout = {.nodes = {{"n1", 1}, {"n2", 2}}}, .node = 1},
                           [&](const steps::Up& told) {
                             const auto* contribution = std::get_if<steps::Contribution>(&told.body);
                             aborted |= contribution == nullptr;
                             contributions.push_back(contribution == nullptr ? "" : contribution->bytes);
                           }};
  pmi::Pmi1 server{membership, [](std::uint32_t /*rank*/, const std::string& /*line*/) {}};
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
    server.on_bytes(1 + (line.size() % 2), line);
    text.remove_prefix(line.size());
    for (const std::string& bytes : std::exchange(contributions, {})) {
      membership.on({.bytes = bytes + std::string{text}, .last = true});
    }
  }
  return !aborted;
}

Parser stream_parser() {
  const std::vector frames{encode(steps::Packet{.sent = 1, .received = 1, .released = 1, .message = "first"}),
                           encode(steps::Packet{.sent = 2, .probe = true, .repeat = true})};
  const auto survives = [frames](std::string_view input) {
    steps::ReliableStream stream;
    Time now = today;
    for (Reel reel{input}; !reel.is_over();) {
      const Reel::Scene scene = reel.next(frames);
      if (scene.actor < 4 && stream.has_credit()) {
        stream.send_chunk("chunk");
      }
      stream.take_packets(now += scene.after);
      stream.accept(decode<steps::Packet>(scene.frame).value_or(steps::Packet{}), now);
    }
    return true;
  };
  return {"a step's packets", survives, Reel::samples(frames.size())};
}

Parser record_parser() {
  const api::StreamPass pass{.ticket = std::string(api::ticket_bytes, 't'),
                             .key = std::string(api::stream_key_bytes, 'k')};
  const auto accepts = [pass](std::string_view bytes) {
    StreamCipher cipher = StreamCipher::of(pass, StreamEnd::server).value();
    bool is_whole = true;
    while (!bytes.empty()) {
      const std::span<char> room = cipher.room();
      const std::size_t count = bytes.copy(room.data(), room.size());
      bytes.remove_prefix(count);
      const auto message = cipher.take(count);
      if (!message) {
        return false;
      }
      invariant(message->value_or("sealed") == "sealed", "only what was sealed may come out");
      is_whole = message->has_value();
    }
    return is_whole;
  };
  return {
      "a stream's records", accepts, {std::string{StreamCipher::of(pass, StreamEnd::caller).value().seal("sealed")}}};
}

Result<Time> read_backup(std::string_view bytes) {
  const auto read = [&](std::size_t count) {
    const std::string piece{bytes.substr(0, count)};
    bytes.remove_prefix(piece.size());
    return piece;
  };
  return read_archive(read, [](const ArchiveBlock& /*block*/) { return Result<>{}; });
}

std::string small_backup() {
  MemoryTables tables;
  tables.put(Table::jobs, "key", "value");
  tables.commit();
  std::string bytes;
  for (ArchiveWriter writer{tables.snapshot(), today}; !writer.done();) {
    bytes += writer.next_piece();
  }
  return bytes;
}

bool accepts_http(std::string_view received) {
  static const gateway::Guard guard{{.token = "s3cret"}, "head"};
  bool passed = false;
  const auto answer = [&](const gateway::Request& request) {
    passed = true;
    return gateway::Reply{.body = request.body, .headers = {{"Set-Cookie", guard.cookie_for(request)}}};
  };
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    std::abort();
  }
  // The peer hangs up at once, so that the server never waits for it.
  ::send(Fd{ends[0]}.get(), received.data(), received.size(), 0);
  const auto refuse = [](const gateway::Request& /*request*/, int status, const std::string& cause) {
    return gateway::Reply{.status = status, .body = cause};
  };
  const auto admit = [&](const gateway::Request& request) {
    const bool is_let_in = guard.serves_host_of(request) && guard.has_shared_token(request);
    return is_let_in ? gateway::Admission{.answer = answer} : gateway::Admission{refuse(request, 401, "no")};
  };
  gateway::serve_connection(Fd{ends[1]}, {admit, refuse});
  return passed;
}

Result<Figures> replay_trace(std::string_view text) {
  static const Site site = parse_site("[[nodes]]\nnames = 'n[1-2]'\nhardware = { cpus = 4 }").value();
  return figures_of(TRY(replay(site, TRY(parse_trace(text)))));
}

Result<etcd::Answer> read_etcd_answer(std::string_view response) {
  return etcd::carry_out({},
                         [&](std::string_view /*path*/, const std::string& /*json*/) { return std::string{response}; });
}

}  // namespace

Parsers byte_parsers() {
  const link::StartRun order = start_order(1);
  const worker::RunRecord record{.run = first_run, .cpus = {{3}}, .end = link::RunEnded{.run = first_run}};
  const std::string key(key_bytes, 'k');
  const auto token = [](std::string_view text) -> Result<std::string> { return TRY(Token::parse(text)).text(); };
  const JobView view{.job = order.job, .tasks = {{.tasks = TaskSet{{JobId{1}, 2}}, .run = order.run}}};
  return {
      decoder("requests", sample_requests()),
      decoder<api::Response>("responses", {{api::JobPage{.jobs = {view}}}, {api::NodeList{.nodes = {{}}}}}),
      decoder("workers' reports", sample_reports()),
      decoder("the master's orders", sample_orders()),
      decoder<worker::Instruction>("instructions", {{worker::Assignment{.order = order, .record = record}}}),
      decoder<worker::Report>("supervisors' reports", {{worker::SupervisorHello{.running = record}}}),
      decoder<steps::Down>("steps' input", {{steps::Start{.arguments = {"true"}, .context = Context{}}}}),
      decoder<steps::Up>("steps' output", {{steps::Output{.bytes = "text"}}}),
      decoder<stream::FileRequest>(
          "nodes' files", {{stream::PutResult{.entry = {.name = "out/a"}}}, {stream::ReadContents{{{.hash = "0f"}}}}}),
      {"patterns to fetch",
       [](std::string_view text) { return stream::PathGlob{text}.match("a/b.c") == stream::PathGlob::Match::whole; },
       {"**/*.[a-c]"}},
      decoder<StoredJob>("stored jobs", {{.job = order.job}}),
      decoder<worker::NodeCredentials>("memberships", {{"tcp://head:7118", key, key}}),
      decoder<replication::Envelope>("a pair's frames",
                                     {{.body = replication::Rows{.rows = {{.key = "key"}}}},
                                      {.body = replication::Report{.position = replication::Position{}}}}),
      decoder<replication::Enrol>("enrolments", {{.self = {.host = "spare", .key = key}}}),
      decoder<replication::Membership>("a pair's memberships", {{.seat = 1, .secret_key = key}}),
      {"frames", accepts_frames, {led_by_length("one") + led_by_length("another")}},
      {"ledgers", accepts_ledger, {led_by_length(encode(record))}},
      {"tokens", round_trips(token, std::identity{}), {Token{"tcp://head:7118", key, key, today}.text()}},
      {"PMI-1",
       accepts_pmi,
       {"cmd=init pmi_version=1 pmi_subversion=1\ncmd=get_maxes\ncmd=get_my_kvsname\ncmd=put kvsname=w key=a value=b\n"
        "cmd=barrier_in\ncmd=barrier_in \ncmd=get kvsname=w key=a\ncmd=finalize\n"}},
      stream_parser(),
      record_parser(),
      {"backups", parses(read_backup), {small_backup()}},
      {"HTTP",
       accepts_http,
       {"GET /jobs?token=s3cret&a=%20 HTTP/1.1\r\nHost: [::1]:7119\r\nCookie: a=b; c=d\r\n\r\n",
        "HEAD / HTTP/1.1\r\nHost: head\r\nAuthorization: Bearer s3cret\r\nRange: bytes=0-1\r\n\r\n",
        "GET /?token=s3cret HTTP/1.1\r\nHost: head\r\nAccept-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
        "2;a=b\r\nhi\r\n0\r\nLast: word\r\n\r\n"}},
      {"etcd's answers",
       parses(read_etcd_answer),
       {"HTTP/1.0 200 OK\r\n\r\n"
        R"({"header":{"cluster_id":"7"},"TTL":"1","responses":[{"response_range":{"kvs":[)"
        R"({"value":"ZXBvY2ggMSBnZW5lcmF0aW9uIDIgaW4tc3luYw=="}]}}]})"}},
      {"traces",
       parses(replay_trace),
       {"; allot-user: 7 name=amy groups=amy,physics\n; allot-request: 1 queues=main part cpus=2 memory=1G\n"
        "1 0 0 60 4 -1 -1 4 100 -1 1 7 1 1 1 -1 -1 -1\n2 5 0 9 8 -1 -1 8 10 -1 1 8 1 -1 1 -1 -1 -1\n"}},
      {"cgroup files", parses([](auto text) { return worker::number_after(text, "oom_kill"); }), {"oom_kill 3\n"}},
  };
}

}  // namespace allot::fuzz
