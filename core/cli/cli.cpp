#include "core/cli/cli.hpp"

#include <algorithm>
#include <iostream>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/display.hpp"
#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "core/base/secrets.hpp"
#include "core/base/shell_quoting.hpp"
#include "core/base/wording.hpp"
#include "core/cli/commands.hpp"
#include "core/relay/relay.hpp"
#include "core/run/results.hpp"

namespace sluice {
namespace {

const std::vector<std::string> log_levels{"debug", "info", "warn", "error"};  // In the order of log::Level.

std::string overview(const std::vector<Command>& commands) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(commands.size());
  for (const Command& command : commands) rows.push_back({command.name, command.summary});
  return formatted(
      "Sluice loads warehouse tables in batches, concurrently and atomically.\n\n"
      "Usage: sluice COMMAND [FLAG...]\n\nCommands:\n{}\n"
      "`sluice COMMAND --help` lists a command's flags, and `sluice --version` prints the version.\n"
      "Exit status: 0 done; 1 some work failed, or another run holds a model; 2 wrong usage or configuration.\n",
      aligned(rows, "  "));
}

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
  const auto found = std::ranges::find(commands, name, &Command::name);
  if (found != commands.end()) return *found;
  if (name.starts_with('-')) throw ConfigError{"the command comes before its flags, as in `sluice run --target prod`"};
  const auto names = commands | std::views::transform(&Command::name) | std::ranges::to<std::vector>();
  const std::string near = did_you_mean(name, names);
  throw ConfigError{formatted("there is no command `{}`{}", name, near.empty() ? "; see `sluice --help`" : near)};
}

/// Sends the log to the screen for as long as it lives.
class Logging {
 public:
  Logging(const Arguments& arguments, Screen& screen) {
    const auto level = std::ranges::find(log_levels, arguments.text("log-level", "info")) - log_levels.begin();
    log::configure({.level = static_cast<log::Level>(level),
                    .format = arguments.text("log-format") == "json" ? log::Format::json : log::Format::text,
                    .colour = screen.is_live() && environment_variable("NO_COLOR").value_or("").empty(),
                    .write = [&screen](std::string_view line) { screen.print(line); }});
  }
  Logging(const Logging&) = delete;
  Logging& operator=(const Logging&) = delete;
  ~Logging() { log::configure({}); }
};

/// The flags of this command line that another command must repeat to mean the same project, target and time.
CommandFlags flags_to_repeat(const Arguments& arguments, const std::vector<Command>& commands) {
  const auto word = [](const std::string& value) {
    if (scrub(value) != value) return std::string{"'...'"};
    const auto is_plain = [](char c) {
      return is_digit(c) || is_plain_identifier(std::string{c}) || std::string_view{"-./:=,"}.contains(c);
    };
    return !value.empty() && std::ranges::all_of(value, is_plain) ? value : shell_quoted(value);
  };
  CommandFlags all;
  for (const Command& command : commands) {
    for (const std::string flag : {"project-dir", "manifest", "profiles-dir", "target", "defer", "vars", "now"}) {
      if (arguments.has(flag) && std::ranges::contains(command.flags, flag, &Flag::name))
        all[command.name] += formatted(" --{} {}", flag, word(arguments.text(flag)));
    }
  }
  return all;
}

/// Of the exception that is being handled.
Exit report(const std::function<void(const std::string&)>& print) {
  const Failure failure = Failure::current();
  print(for_display(failure.describe()));
  return failure.kind == ErrorKind::config ? Exit::usage : Exit::failed;
}

Exit invoke(const Command& command, const Arguments& arguments, const Console& console) {
  const bool json_log = arguments.text("log-format") == "json";
  Screen screen{console.err, json_log ? nullptr : console.columns};
  const Logging logging{arguments, screen};
  try {
    return command.run({arguments, console.out, screen, console.stop});
  } catch (const std::exception&) {
    if (!json_log) throw;
    return report([](const std::string& message) { log::error({}, message); });
  }
}

Exit dispatch(const std::vector<std::string>& words, const Console& console) {
  set_suggested_flags({});
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    console.err << overview(commands);
    return Exit::usage;
  }
  const std::string& first = words.front();
  if (first == "--version") {
    console.out << formatted("sluice {} (adapter ABI {})\n", SLUICE_VERSION, SLUICE_ABI_VERSION);
    return Exit::done;
  }
  // Not a command for people: the dbt plugin starts it, and both come in one wheel.
  if (first == "--serve-dbt") {
    relay::serve(std::cin, console.out, console.stop);
    return Exit::done;
  }
  if (first == "help" || first == "--help" || first == "-h") {
    console.out << (words.size() > 1 ? help_text(find_command(commands, words[1])) : overview(commands));
    return Exit::done;
  }
  const Command& command = find_command(commands, first);
  const Arguments arguments = parse_arguments(command, {words.begin() + 1, words.end()});
  suggest_flags_of(arguments);
  if (!arguments.has("help")) return invoke(command, arguments, console);
  console.out << help_text(command);
  return Exit::done;
}

}  // namespace

std::vector<Command> all_commands() {
  std::vector<Command> commands{
      init_command(),                    //
      plan_command(),                    //
      run_command(),                     //
      retry_command(),                   //
      seed_command(),                    //
      adopt_command(),                   //
      verify_command(),                  //
      diff_command(),                    //
      undo_command(),                    //
      prune_command(),                   //
      ls_command(),                      //
      status_command(),                  //
      unlock_command(),                  //
      advise_command(),                  //
      report_command(),                  //
      adapters_command(),                //
      conform_command(),                 //
      debug_command(),                   //
      completion_command(all_commands),  //
  };
  for (Command& command : commands) {
    command.flags.insert(
        command.flags.end(),
        {{.name = "log-level", .value = "LEVEL", .help = "The least that is logged", .choices = log_levels},
         {.name = "log-format", .value = "FORMAT", .help = "How to log", .choices = {"text", "json"}},
         {.name = "help", .help = "Show this text", .letter = 'h'}});
  }
  return commands;
}

void suggest_flags_of(const Arguments& arguments) { set_suggested_flags(flags_to_repeat(arguments, all_commands())); }

Exit run_cli(const std::vector<std::string>& words, const Console& console) {
  try {
    return dispatch(words, console);
  } catch (const std::exception&) {
    return report([&](const std::string& message) { console.err << "error: " << message << '\n'; });
  }
}

}  // namespace sluice
