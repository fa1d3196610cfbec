// Shell completion, written from the command table so that it cannot fall behind.

#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"
#include "core/base/shell_quoting.hpp"
#include "core/cli/commands.hpp"

namespace sluice {
namespace {

/// What to offer for a flag's value or a command's operand, as each shell spells it.
struct Offer {
  std::string bash;
  std::string zsh;
  std::string fish;
};

std::string fish_quoted(std::string_view text) {
  return formatted("'{}'", replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'"));
}

Offer offer_words(const std::string& words) {
  return {"_sluice_offer -W " + shell_quoted(words), formatted(":value:({})", words), " -f -a " + fish_quoted(words)};
}

Offer offer_for(const std::string& placeholder, const std::vector<std::string>& choices = {}) {
  if (!choices.empty()) return offer_words(join(choices, " "));
  if (placeholder.contains('|')) return offer_words(replace_all(placeholder, "|", " "));
  if (placeholder == "DIR") return {"_sluice_offer -d", ":folder:_files -/", " -f -a '(__fish_complete_directories)'"};
  if (placeholder == "FILE" || placeholder == "PATH") return {"_sluice_offer -f", ":file:_files", " -F"};
  return {":", formatted(":{}: ", replace_all(placeholder, ":", "\\:")), " -f"};
}

std::string bash_script(const std::vector<Command>& commands) {
  std::string cases;
  for (const Command& command : commands) {
    for (const Flag& flag : command.flags) {
      if (flag.value.empty()) continue;
      const std::string letter = flag.letter != '\0' ? formatted(" | {}:-{}:*", command.name, flag.letter) : "";
      cases += formatted("    {}:--{}:*{}) {} ;;\n", command.name, flag.name, letter,
                         offer_for(flag.value, flag.choices).bash);
    }
    const Offer flags = offer_words(join(command.flags, " ", [](const Flag& flag) { return "--" + flag.name; }));
    cases += formatted("    {}:*:-*) {} ;;\n", command.name, flags.bash);
    cases += formatted("    {}:*) {} ;;\n", command.name,
                       command.operand.empty() ? flags.bash : offer_for(command.operand).bash);
  }
  return formatted(R"(_sluice_offer() {{
  [[ $1 == -W ]] || compopt -o filenames 2>/dev/null
  mapfile -t COMPREPLY < <(compgen "$@" -- "$word")
}}

_sluice() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}}
  # Bash splits --flag=value into three words.
  [[ $word == = ]] && word=
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    _sluice_offer -W '{} --help --version'
    return
  fi
  case ${{COMP_WORDS[1]}}:$before:$word in
{}  esac
}}

complete -F _sluice sluice
)",
                   join(commands, " ", [](const Command& command) { return command.name; }), cases);
}

std::string zsh_flag(const Flag& flag) {
  const bool takes_value = !flag.value.empty();
  const std::string rest = formatted("[{}]{}", replace_all(replace_all(flag.help, "[", "\\["), "]", "\\]"),
                                     takes_value ? offer_for(flag.value, flag.choices).zsh : "");
  const std::string_view again = flag.count == Flag::Count::once ? "" : "*";
  std::string specs = shell_quoted(formatted("{}--{}{}{}", again, flag.name, takes_value ? "=" : "", rest));
  if (flag.letter != '\0') specs += ' ' + shell_quoted(formatted("{}-{}{}", again, flag.letter, rest));
  return specs;
}

std::string zsh_script(const std::vector<Command>& commands) {
  std::string cases;
  for (const Command& command : commands) {
    const std::string operand = command.operand.empty() ? "" : " " + shell_quoted(offer_for(command.operand).zsh);
    cases += formatted("    {}) _arguments \\\n      {}{} ;;\n", command.name,
                       join(command.flags, " \\\n      ", zsh_flag), operand);
  }
  const auto described = [](const Command& command) { return shell_quoted(command.name + ':' + command.summary); };
  return formatted(R"(#compdef sluice

_sluice() {{
  if ((CURRENT == 2)); then
    local -a subcommands=(
      {}
    )
    _describe command subcommands
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}

# Works both from a file on fpath and when sourced.
if [[ $funcstack[1] == _sluice ]]; then _sluice "$@"; else compdef _sluice sluice; fi
)",
                   join(commands, "\n      ", described), cases);
}

std::string fish_script(const std::vector<Command>& commands) {
  std::string script =
      "function __sluice_in\n    set -l words (commandline -opc)\n    test \"$words[2]\" = \"$argv[1]\"\nend\n\n"
      "complete -c sluice -f\ncomplete -c sluice -n __sluice_in -l version -d 'Print the version'\n";
  for (const Command& command : commands) {
    script += formatted("complete -c sluice -n __sluice_in -a {} -d {}\n", command.name, fish_quoted(command.summary));
    const std::string head = formatted("complete -c sluice -n '__sluice_in {}'", command.name);
    if (!command.operand.empty()) script += head + offer_for(command.operand).fish + '\n';
    for (const Flag& flag : command.flags) {
      script += formatted(
          "{} -l {}{}{} -d {}\n", head, flag.name, flag.letter != '\0' ? formatted(" -s {}", flag.letter) : "",
          flag.value.empty() ? "" : " -r" + offer_for(flag.value, flag.choices).fish, fish_quoted(flag.help));
    }
  }
  return script;
}

Exit completion(const Invocation& invocation, const std::vector<Command>& commands) {
  const std::string shell = join(invocation.arguments.operands, " ");
  if (shell == "bash") {
    invocation.out << bash_script(commands);
  } else if (shell == "zsh") {
    invocation.out << zsh_script(commands);
  } else if (shell == "fish") {
    invocation.out << fish_script(commands);
  } else {
    throw ConfigError{"name one of bash, zsh and fish, as in `sluice completion bash`"};
  }
  return Exit::done;
}

}  // namespace

Command completion_command(std::vector<Command> (*all_commands)()) {
  return {.name = "completion",
          .summary = "Print a script that completes commands and flags in your shell",
          .details = "In bash or zsh: source <(sluice completion SHELL). In fish: sluice completion fish | source.",
          .run = [all_commands](const Invocation& invocation) { return completion(invocation, all_commands()); },
          .operand = "bash|zsh|fish"};
}

}  // namespace sluice
