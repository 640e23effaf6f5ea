#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/job.h"
#include "common/model/time.h"

// What `allot doctor` asks of every host, and what they answer.
//
//   Diagnose -> the master sends a Probe to each connected node, gathers the Probed, and replies with an Diagnosis
namespace allot::diagnostics {

inline constexpr std::size_t most_logins = 1000;
// How long the master waits for its nodes. They give up a little sooner, to be able to say so.
inline constexpr Duration timeout = std::chrono::seconds{10};

struct Login {
  std::string name;
  std::optional<Uid> uid;  // none: the host has no such account
};

// How things are on the host that asks.
struct Questions {
  std::vector<Login> logins;
  std::string directory;
  std::string marker;  // the name of a file just made in it; empty if it cannot be written
};

// The asker's directory, as the asker would find it on a node.
enum class DirectoryAccess {
  unchecked,  // the worker cannot act as that user
  shared,     // the marker is there
  present,    // there was no marker to look for
  separate,   // another directory of the same name
  missing,
  denied,
};

struct NodeAnswers {
  std::string release;
  std::vector<Login> differing;  // as they are on the node
  DirectoryAccess directory = DirectoryAccess::unchecked;
  Megabytes free_for_records;
  Megabytes free_scratch;
  std::string failure;  // not empty: only `release` is known
  std::string relay_failure;
  std::vector<std::string> reached;  // the masters' endpoints to which it has a connection
};

struct Probe {
  std::uint64_t id = 0;
  User asker;
  Questions questions;
  std::string relay;  // HOST:PORT of the relay for streams, as this node reaches it; empty: not by TCP
};

struct Probed {
  std::uint64_t id = 0;
  Time clock;
  NodeAnswers answers;
};

// Of a node that is connected.
struct NodeReport {
  std::string node;
  std::optional<NodeAnswers> answers;  // none: it did not answer in time
  Duration clock_lead{};               // over the master's, as far as the messages' travel cannot explain it
};

enum class DiskSpace { ample, low, none };

// Mail or a webhook, whose latest delivery has failed.
struct FailingDeliveries {
  std::uint32_t webhook = 0;  // its place among the site's, from 1; 0: mail
  Time since;
  std::uint64_t waiting = 0;
  std::string cause;
};

struct Diagnosis {
  std::string release;  // this and the next two are of the master's host
  std::vector<Login> differing;
  DiskSpace disk_space = DiskSpace::ample;
  std::vector<NodeReport> nodes;
  std::string accounts_failure;  // not empty: `differing` is not known
  std::vector<FailingDeliveries> failing_deliveries;
};

struct Diagnose {
  using Reply = Diagnosis;
  Questions questions;
};

}  // namespace allot::diagnostics
