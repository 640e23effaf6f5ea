#pragma once

#include <vector>

#include "client/options/command.h"

// What each file under this folder adds to native_commands().
namespace allot {

CommandEntry submit_command();
std::vector<CommandEntry> step_commands();
CommandEntry notebook_command();
CommandEntry forward_command();
CommandEntry tunnel_end_command();
CommandEntry ssh_config_command();
CommandEntry ssh_proxy_command();
CommandEntry ssh_server_command();
CommandEntry ssh_shell_command();
CommandEntry status_command();
CommandEntry why_command();
CommandEntry logs_command();
CommandEntry fetch_command();
CommandEntry wait_command();
CommandEntry edit_command();
std::vector<CommandEntry> control_commands();

CommandEntry top_command();
CommandEntry dashboard_command();
CommandEntry api_token_command();
CommandEntry nodes_command();
CommandEntry shares_command();
CommandEntry usage_command();
CommandEntry events_command();
std::vector<CommandEntry> config_commands();
CommandEntry config_import_command();
std::vector<CommandEntry> node_commands();
std::vector<CommandEntry> booking_commands();
std::vector<CommandEntry> maintenance_commands();
CommandEntry backup_command();
std::vector<CommandEntry> master_program_commands();

CommandEntry doctor_command();
CommandEntry up_command();
CommandEntry down_command();
std::vector<CommandEntry> token_commands();
CommandEntry join_command();
CommandEntry promote_command();

}  // namespace allot
