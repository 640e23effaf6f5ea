#include <algorithm>

#include "client/commands/cluster/site_file.h"
#include "client/commands/daemons/daemons.h"
#include "client/commands/daemons/launcher.h"
#include "client/commands/daemons/standby.h"
#include "client/commands/entries.h"
#include "client/library/local_nodes.h"
#include "client/output/console.h"
#include "common/model/try.h"
#include "common/system/files.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {
namespace {

std::string capacity_text(const std::vector<NodeView>& nodes) {
  Resources total;
  std::uint64_t count = 0;
  for (const NodeView& node : nodes) {
    if (responds(node.state)) {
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
    const std::unique_ptr<Launcher> launcher = choose_launcher();
    const ClusterDirectory& directory = launcher->directory();
    Client client{directory};
    std::optional<std::string> site_text;
    if (config_) {
      site_text = TRY(read_site_file(*config_));
    }
    const Fd lock = TRY(launcher->lock_directory());
    TRY(directory.check_master_is_local());
    const bool was_running = live_daemon(directory.master_files()).has_value();
    if (was_running) {
      await_master_files(directory);
    }
    const bool is_paired = path_exists(directory.peer_file());
    const bool has_site = TRY(launcher->ensure_master(was_running, is_paired ? std::nullopt : site_text));
    if (is_paired && !TRY(resume_half_of_pair(*launcher))) {
      return 0;
    }
    if (site_text && !has_site) {
      print_site_changes(TRY(client.call(api::ApplySite{.text = *site_text})));
    }

    LocalNodes local = master_only_ ? LocalNodes{} : TRY(launcher->local_nodes(client));
    if (is_paired) {
      // Those of the other host.
      const api::NodeList known = TRY(client.call(api::ListNodes{}));
      for (const NodeView& node : known.nodes) {
        if (!path_exists(directory.worker_state(node.name))) {
          std::erase(local.names, node.name);
        }
      }
    }
    const auto has_worker = [&](const std::string& node) { return has_live_worker(directory, node); };
    Words absent = local.names;
    std::erase_if(absent, has_worker);
    if (!absent.empty()) {
      prepare_commands_for_jobs();
      const std::string token = TRY(client.call(api::IssueToken{.local = true})).token;
      TRY(launcher->start_workers(absent, token, local.pretended ? Words{"--pretend"} : Words{}));
    }
    // Workers that outlived the last master come back in their own time.
    const auto nodes = await_connections(client, local.names, has_worker);
    if (!nodes) {
      return fail(launcher->refer_to_log(nodes.error()));
    }
    const std::string name = TRY(client.call(api::DescribeCluster{})).name;
    print_line("Cluster {} is {} in {}: {}.", printable(name), was_running && absent.empty() ? "already up" : "up",
               printable(directory.path()), capacity_text(*nodes));
    return 0;
  }

  // Returns whether this host is the master.
  [[nodiscard]] Result<bool> resume_half_of_pair(const Launcher& launcher) const {
    const ClusterDirectory& directory = launcher.directory();
    const Result<bool> is_master = await_role(directory);
    if (!master_only_) {
      prepare_commands_for_jobs();
      TRY(launcher.resume_workers());
    }
    if (is_master && !*is_master) {
      print_line("This host is up in {} as the standby of {}.", printable(directory.path()), peer_of(directory));
      if (config_) {
        return fail({.cause = "the site file was not applied", .remedy = "use `allot config apply`"});
      }
    }
    return is_master;
  }

  std::optional<std::string> config_;
  bool master_only_ = false;
};

class DownCommand : public Command {
  Usage usage() override {
    return {.description =
                "The queue stays. At the next `allot up` it goes on, and those jobs are requeued. "
                "Daemons that systemd runs also start again at the next boot.",
            .examples = {{"allot down"}}};
  }

  Result<int> run(const CommandLine& /*line*/) override {
    const std::unique_ptr<Launcher> launcher = choose_launcher();
    TRY(launcher->stop());
    launcher->directory().mark_down();
    return 0;
  }
};

}  // namespace

CommandEntry up_command() { return command<UpCommand>("up", "Start a cluster on this host"); }
CommandEntry down_command() { return command<DownCommand>("down", "Stop the daemons on this host, and their jobs"); }

}  // namespace allot
