#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"
#include "common/model/job.h"
#include "common/model/node.h"
#include "common/model/selector.h"

// The site file, parsed. Members are named as its keys are; docs/site-file.md describes them.
namespace allot {

// User names, and groups as "@name".
struct People {
  std::vector<std::string> names;

  [[nodiscard]] bool include(const User& user) const;
  bool operator==(const People&) const = default;
};

enum class Phase { closed_beta, open_beta, gradual, production };

struct Rollout {
  Phase phase = Phase::production;
  People testers;
  double portion = 0;

  bool operator==(const Rollout&) const = default;
};

struct Chunk {
  Cpus cpus{1};
  Megabytes memory;

  bool operator==(const Chunk&) const = default;
};

// The sum of the [[nodes]] entries that name one node: features add up, and otherwise the later entry wins.
struct SiteNode {
  std::string name;
  std::vector<std::string> features;
  Labels attributes;
  Chunk chunk;
  std::optional<Hardware> hardware;
  Counts resources;
  std::optional<Megabytes> reserved_memory;  // kept for the system; none: the worker decides
  GpuChoice gpus;
  bool trusted = false;
  bool single_node = false;
  std::optional<Rollout> rollout;
  std::optional<People> owners;
  std::optional<Duration> lend_when_idle;

  bool operator==(const SiteNode&) const = default;
};

struct SiteQueue {
  std::string name;
  bool is_default = false;  // the key is `default`; exactly one queue has it, the first unless the file says
  Selector nodes;
  std::optional<Duration> default_time;
  std::optional<Duration> max_time;
  std::optional<People> users;
  std::optional<std::int64_t> max_running_per_user;
  std::optional<Cpus> max_cpus_per_user;
  std::optional<Gpus> max_gpus_per_user;
  std::string tier{normal_tier};

  bool operator==(const SiteQueue&) const = default;
};

enum class YieldsBy { never, requeue, suspend };

struct SiteTier {
  std::string name;
  std::int64_t rank = 0;
  std::optional<People> users;  // besides the admins; none: everyone
  YieldsBy yields_by = YieldsBy::never;
  Duration grace = std::chrono::seconds{30};

  // It has the lowest rank, always yields, and is neither charged nor held to [[limits]].
  [[nodiscard]] bool is_spare() const { return name == spare_tier; }
  bool operator==(const SiteTier&) const = default;
};

// Spare, normal and urgent.
std::vector<SiteTier> usual_tiers();

// On what runs at once, over all queues.
struct SiteLimit {
  std::optional<People> users;  // none: everyone
  std::optional<Gpus> gpus;
  std::optional<Cpus> cpus;
  std::optional<Megabytes> memory;
  std::optional<std::int64_t> jobs;
  bool together = false;

  [[nodiscard]] bool concerns(const User& user) const { return !users || users->include(user); }
  bool operator==(const SiteLimit&) const = default;
};

enum class ZeroShares { wait, idle };
enum class Charge { dominant, sum };

// Each scales a job's fraction of the cluster's total of that resource.
struct Weights {
  double cpus = 1;
  double memory = 1;
  double gpus = 1;

  bool operator==(const Weights&) const = default;
};

// "physics" = 60, "physics/amy" = 1. A leaf is a user, or "@group" for each of its members. Any other name on a path
// is a project, which --account can name.
struct ShareEntry {
  std::string path;
  double shares = 0;

  bool operator==(const ShareEntry&) const = default;
};

// Empty at the top of the tree.
std::string parent_of_share(const std::string& path);

struct FairShare {
  Duration half_life = std::chrono::days{7};  // zero: no decay
  ZeroShares zero_shares = ZeroShares::wait;
  std::optional<double> default_shares;  // none: as many as the least of the positive ones at the top, or 1
  Charge charge = Charge::dominant;
  Weights weights;
  std::vector<ShareEntry> shares;  // in the file's order, but parents first; every parent is there
  Labels default_accounts;         // user = project

  bool operator==(const FairShare&) const = default;
};

struct Incompatibility {
  Selector nodes;
  std::string module;  // "openmpi" for any version, or "abaqus/6.14-1"
  std::string below;   // only versions before this one
  bool multi_node = false;
  std::string message;

  [[nodiscard]] bool concerns(std::string_view loaded_module) const;
  bool operator==(const Incompatibility&) const = default;
};

struct SiteMail {
  std::string sendmail = "/usr/sbin/sendmail";
  std::string from;
  std::string list;  // hears of maintenance

  bool operator==(const SiteMail&) const = default;
};

// A chat's channel, or any other receiver of posts.
struct SiteNotify {
  std::string webhook;          // a secret: whoever has it can post
  bool jobs = true;             // it hears of those that say --notify
  std::optional<People> users;  // whose jobs; none: everyone's
  bool alerts = true;           // it hears what admins should

  [[nodiscard]] bool hears_jobs_of(const User& user) const { return jobs && (!users || users->include(user)); }
  bool operator==(const SiteNotify&) const = default;
};

// How long a job may hold cards of which none works. None: for ever.
struct IdleGpus {
  std::optional<Duration> warn = std::chrono::hours{1};
  std::optional<Duration> end;

  bool operator==(const IdleGpus&) const = default;
};

// What the owners of jobs are told without asking.
struct SiteNotices {
  bool mail = true;
  std::optional<Duration> shortest_limit = std::chrono::minutes{30};  // that is announced; none: no limit is

  bool operator==(const SiteNotices&) const = default;
};

// Shell commands that run on every node, as its worker's user.
struct Hooks {
  std::string prolog;
  std::string epilog;
  std::string health;
  std::string fence;  // the master runs this one, to cut the power of a node that is lost
  Duration health_interval = std::chrono::minutes{1};
  Duration timeout = std::chrono::minutes{1};

  bool operator==(const Hooks&) const = default;
};

// Workers that the master starts as jobs of another cluster's scheduler, while its own jobs wait.
struct SiteOverflow {
  std::string name = "overflow";  // a feature of its workers, which are NAME-1, NAME-2 and so on
  std::string submit;
  std::int64_t max_workers = 0;
  std::optional<Hardware> hardware;
  std::vector<std::string> features;
  std::optional<Duration> lifetime;
  Duration idle_time = std::chrono::minutes{2};
  Duration max_wait = std::chrono::hours{12};
  std::string listen;
  std::string host;

  bool operator==(const SiteOverflow&) const = default;
};

// The etcd that decides which of a master and its standby serves.
struct SiteFailover {
  std::vector<std::string> etcd;  // the URLs of its members; none: only `allot promote` makes the standby the master

  bool operator==(const SiteFailover&) const = default;
};

// Nodes that are switched off while they are idle. The master runs both commands.
struct SitePower {
  Duration idle = std::chrono::minutes{30};
  std::string sleep;
  std::string wake;
  Selector nodes;
  std::optional<Duration> timeout;  // for a node to go or to come; none: node_timeout

  bool operator==(const SitePower&) const = default;
};

// What names in job scripts meant under a site's former scheduler. Only clients act on it.
struct OldNames {
  std::vector<std::string> gpu_queues;
  std::vector<std::string> gpu_environments;
  std::vector<std::string> one_node_environments;
  std::string lsf_unit;  // "KB", "MB", "GB" or "TB"; empty if the site does not say
  std::int64_t shards_per_gpu = 8;
  Labels resource_aliases;
  std::vector<std::string> ignored_resources;

  bool operator==(const OldNames&) const = default;
};

enum class NodeLogin { never, with_job, always };

struct Site {
  std::string name = "allot";
  People admins;   // besides root and the master's own user
  People bookers;  // who may book nodes for themselves
  Duration node_timeout = std::chrono::minutes{5};
  bool requeue_on_silence = false;
  Duration kill_grace = std::chrono::seconds{5};
  std::optional<Megabytes> default_memory_per_cpu;
  std::int64_t max_queued_per_user = 1'000'000;                    // an array counts once
  std::optional<Duration> keep_finished = std::chrono::days{365};  // none: for ever
  NodeLogin node_login = NodeLogin::never;
  std::string scratch_directory;  // empty: /tmp

  std::vector<SiteNode> nodes;  // in host_order
  std::vector<SiteQueue> queues;
  std::vector<SiteTier> tiers = usual_tiers();
  std::vector<SiteLimit> limits;
  Counts resources;  // of the whole cluster
  FairShare fairshare;
  std::vector<Incompatibility> incompatible;
  std::vector<SiteOverflow> overflow;
  std::optional<SitePower> power;
  SiteFailover failover;
  SiteMail mail;
  std::vector<SiteNotify> notify;
  IdleGpus idle_gpus;
  SiteNotices notices;
  Hooks hooks;
  OldNames old_names;
  Labels labels;  // kept and listed, never acted on

  [[nodiscard]] const SiteNode* node(std::string_view node_name) const;
  [[nodiscard]] const SiteQueue* queue(std::string_view queue_name) const;
  [[nodiscard]] const SiteTier* tier(std::string_view tier_name) const;
  bool operator==(const Site&) const = default;
};

// The one queue of a site that lists none.
inline constexpr std::string_view implicit_queue = "main";

// Empty text gives the defaults. An error is led by its line: "line 7: unknown key ...".
Result<Site> parse_site(std::string_view text);

// What differs, a line each: "fairshare.shares.bob: 1000 -> 0".
std::vector<std::string> describe_changes(const Site& before, const Site& after);

}  // namespace allot
