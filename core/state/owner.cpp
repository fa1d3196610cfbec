#include "core/state/owner.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>

#include <unistd.h>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"

namespace sluice {
namespace {

std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream{path}, line);
  return line;
}

/// Empty where the system does not say, and then no owner is ever known to be dead.
std::string this_machine() {
  std::error_code unknown;
  const std::string boot = first_line("/proc/sys/kernel/random/boot_id");
  const std::string process_namespace = std::filesystem::read_symlink("/proc/self/ns/pid", unknown);
  return boot.empty() || unknown ? "" : digest(boot + process_namespace);
}

struct ProcessState {
  bool zombie = false;
  std::string started;
};

ProcessState process_state(const std::string& pid) {
  // proc_pid_stat(5): after the name in brackets come the state and, 19 fields on, the start time.
  constexpr std::size_t start_time_field = 19;
  const std::string line = first_line(formatted("/proc/{}/stat", pid));
  const auto fields = split(trim(std::string_view{line}.substr(line.rfind(')') + 1)), ' ');
  if (fields.size() <= start_time_field) return {};
  return {fields.front() == "Z", fields[start_time_field]};
}

}  // namespace

Owner Owner::this_process(std::string invocation_id) {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const std::string pid = std::to_string(::getpid());
  return {std::move(invocation_id), replace_all(host.data(), " ", "_"), pid, this_machine(),
          process_state(pid).started};
}

Owner Owner::parse(std::string_view text) {
  std::vector<std::string> parts = split(text, ' ');
  parts.resize(7);
  return {parts[0], parts[1], parts[2], parts[3], parts[4], parts[5].empty(), parse_integer(parts[6])};
}

std::string Owner::text() const {
  const std::string process = join({invocation_id, host, pid, machine, started}, " ");
  return lease_seconds ? formatted("{} {} {}", process, renews ? "" : "silent", *lease_seconds) : process;
}

std::string Owner::describe() const { return formatted("process {} on {}", pid, host); }

bool Owner::known_dead() const {
  const auto number = parse_integer(pid);
  if (machine.empty() || machine != this_machine() || !number || *number <= 0) return false;
  // Signal 0 sends nothing. Unlike /proc, it also sees other users' hidden processes.
  if (::kill(static_cast<pid_t>(*number), 0) != 0 && errno == ESRCH) return true;
  const ProcessState state = process_state(pid);
  return state.zombie || (!state.started.empty() && state.started != started);
}

}  // namespace sluice
