#include "tests/faults/simulation/backup_client.h"

namespace allot::faults {

using enum Promise;

void BackupClient::run_tick() {
  if (is_whole_ || env_.now() < next_request_ || master_.incarnation() == 0) {
    return;
  }
  if (!clients_.is_open(connection_)) {
    start_over();
  }
  clients_.send(*connection_, api::ReadBackup{.offset = backup_.file.size()});
  next_request_ = env_.within(6s);
}

void BackupClient::start_over() {
  if (!backup_.file.empty()) {
    env_.count("backup interrupted");
    require(!SimulatedMaster::read_backup(backup_.file), restore_is_safe, "part of a backup passes for a whole one");
    clients_.ask_at_master(root_uid, api::ReadBackup{.offset = backup_.file.size()}, [](const api::Response& reply) {
      require(std::holds_alternative<Error>(reply.body), restore_is_safe, "an interrupted backup goes on");
    });
  }
  env_.trace("a backup begins");
  backup_ = {.began = env_.now(), .plans = plans_, .rows = master_.committed_rows()};
  connection_ = clients_.connect(nullptr, root_uid, [this](const api::Response& reply) {
    const auto* piece = std::get_if<api::BackupPiece>(&reply.body);
    require(piece != nullptr, restore_is_safe, "a backup fails for no reason");
    on_piece(*piece);
  });
}

void BackupClient::on_piece(const api::BackupPiece& piece) {
  if (piece.last && !backup_.file.empty()) {
    env_.count("backup in several pieces");
  }
  backup_.file += piece.bytes;
  is_whole_ = piece.last;
  if (!is_whole_) {
    if (env_.injects_faults() && env_.can_happen(Incident::master_crash) && env_.one_in(6)) {
      master_.kill("it is killed in the middle of a backup");
    }
    return;
  }
  require(SimulatedMaster::read_backup(backup_.file) == backup_.rows, restore_is_safe,
          "the backup is not the store as it was when it began");
  std::string damaged = backup_.file;
  damaged[env_.below(damaged.size())] ^= 1;
  require(!SimulatedMaster::read_backup(damaged), restore_is_safe, "a damaged backup is accepted");
}

}  // namespace allot::faults
