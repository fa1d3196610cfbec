#pragma once

#include "core/cli/command.hpp"

namespace sluice {

Command plan_command();
Command run_command();
Command retry_command();
Command seed_command();
Command adopt_command();
Command verify_command();
Command diff_command();
Command undo_command();
Command prune_command();
Command ls_command();
Command status_command();
Command unlock_command();
Command advise_command();
Command report_command();
Command adapters_command();
Command conform_command();
Command debug_command();
/// From now on, a command that a message suggests stays on the project and target of these arguments.
void suggest_flags_of(const Arguments& arguments);

Command init_command();
/// `all_commands` lists what there is to complete.
Command completion_command(std::vector<Command> (*all_commands)());

}  // namespace sluice
