#include <unistd.h>

#include <algorithm>
#include <functional>

#include "client/commands/cluster/site_file.h"
#include "client/commands/daemons/daemons.h"
#include "client/commands/daemons/system_services.h"
#include "client/commands/entries.h"
#include "client/library/local_nodes.h"
#include "client/output/console.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "common/vocabulary/try.h"

namespace allot {
namespace {

std::string capacity_text(const std::vector<NodeView>& nodes) {
  Resources total;
  std::uint64_t count = 0;
  for (const NodeView& node : nodes) {
    if (is_connected(node)) {
      total += node.hardware.total();
      ++count;
    }
  }
  const auto cards = static_cast<std::uint64_t>(in_cards(total.gpus));
  return fmt::format("{}, {}, {} of memory{}", counted(count, "node"),
                     counted(static_cast<std::uint64_t>(total.cpus.value), "cpu"), format_size_roughly(total.memory),
                     cards > 0 ? ", " + counted(cards, "GPU") : "");
}

class UpCommand : public Command {
  Usage usage() override {
    return {
        .description =
            "It opens no port and needs no root; started by root, it serves every user. This host is the "
            "one node, unless the site file gives nodes a `hardware` to pretend. Run again, it restarts "
            "only what died. ALLOT_DIR names the cluster's directory. Without that, and where allot's systemd units "
            "are installed, root starts those, on real hardware, and enables them at boot.",
        .options = {honoured("--config", "FILE", "Apply this site file", store(config_)),
                    honoured("--master-only", "", "Start no worker, so that no jobs run on this host",
                             assign(master_only_, true))},
        .examples = {{"allot up"},
                     {"ALLOT_DIR=/tmp/try allot up --config site.toml", "A cluster to try a site file on"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    services_ = SystemServices::find();
    if (services_) {
      directory_ = services_->directory();
      client_ = Client{directory_};
    }
    std::optional<std::string> site_text;
    if (config_) {
      site_text = TRY(read_site_file(*config_));
    }
    const Fd turn = services_ ? Fd{} : TRY(take_turn(directory_));
    TRY(check_master_is_local(directory_));
    const bool was_running = live_daemon(directory_.master_pid()).has_value();
    if (services_) {
      TRY(services_->start_master());
    } else if (!was_running) {
      TRY(start_master(site_text));
    }
    if (site_text && (services_ || was_running)) {
      print_site_changes(TRY(client_.call(api::ApplySite{.text = *site_text})));
    }
    const LocalNodes local = master_only_ ? LocalNodes{}
                             : services_  ? LocalNodes{.names = {host_name()}}
                                          : TRY(local_nodes_of(client_));
    const std::size_t started = TRY(start_workers(local));
    // Workers that outlived the last master come back in their own time.
    auto nodes = await_connections(client_, local.names, std::bind_front(&UpCommand::has_worker, this));
    if (!nodes) {
      nodes.error().remedy = services_ ? fmt::format("see {}", SystemServices::worker_log) : nodes.error().remedy;
      return fail(nodes.error());
    }
    const std::string name = TRY(client_.call(api::DescribeCluster{})).name;
    print_line("Cluster {} is {} in {}: {}.", printable(name), was_running && started == 0 ? "already up" : "up",
               printable(directory_.path()), capacity_text(*nodes));
    return 0;
  }

  // The master gets a copy of the text that was checked, since the original may have been a pipe.
  [[nodiscard]] Result<> start_master(const std::optional<std::string>& site_text) const {
    const std::string copy = path_from(directory_.path(), "starting.toml");
    if (site_text) {
      TRY(replace_file(copy, *site_text, 0600));
    }
    const Result<StartingDaemon> master =
        StartingDaemon::master(directory_, site_text ? Words{"--config", copy} : Words{});
    Result<> ready = master ? master->await_ready() : fail(master.error());
    ::unlink(copy.c_str());
    return ready;
  }

  [[nodiscard]] bool has_worker(const std::string& node) const {
    return live_daemon(directory_.worker_pid(node)).has_value();
  }

  Result<std::size_t> start_workers(const LocalNodes& local) {
    Words absent = local.names;
    std::erase_if(absent, std::bind_front(&UpCommand::has_worker, this));
    if (absent.empty()) {
      return 0;
    }
    const std::string token = TRY(client_.call(api::IssueToken{.local = true})).token;
    if (services_) {
      TRY(services_->start_worker(absent.front(), token, {}));
      return 1;
    }
    const Words options = local.pretended ? Words{"--pretend"} : Words{};
    std::vector<StartingDaemon> workers;
    workers.reserve(absent.size());
    for (const std::string& node : absent) {
      workers.push_back(TRY(StartingDaemon::worker(directory_, node, token, options)));
    }
    for (const StartingDaemon& worker : workers) {
      TRY(worker.await_ready());
    }
    return workers.size();
  }

  std::optional<std::string> config_;
  bool master_only_ = false;
  std::optional<SystemServices> services_;
  ClusterDirectory directory_ = ClusterDirectory::locate();
  Client client_{directory_};
};

}  // namespace

CommandEntry up_command() { return command<UpCommand>("up", "Start a cluster on this host"); }

}  // namespace allot
