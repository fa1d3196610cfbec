#include <csignal>
#include <cstdlib>
#include <iostream>
#include <thread>

#include <malloc.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "core/cli/cli.hpp"
#include "core/warehouse/login.hpp"

namespace {

/// The first Ctrl-C or SIGTERM asks for a clean stop. The second ends the process, which is safe too, but leaves the
/// tidying to the next run.
void stop_on_signals(const std::stop_source& stop) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Every later thread inherits this mask, so no driver's system call is interrupted.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread{[signals, stop] {
    int number = 0;
    sigwait(&signals, &number);
    sluice::log::warn({}, "stopping: cancelling the running statements; a second signal quits at once");
    stop.request_stop();
    sigwait(&signals, &number);
    std::_Exit(static_cast<int>(sluice::Exit::failed));
  }}.detach();
}

/// A copy frees and allocates buffers of a few megabytes all the time. By default glibc gives each back to the kernel,
/// which must then clear it again.
void keep_freed_buffers() {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread is running
  ::mallopt(M_MMAP_THRESHOLD, 16 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
}

std::size_t terminal_columns() {
  constexpr std::size_t usual = 80;
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : usual;
}

/// Whether standard output could not be written. A closed pipe does not count, since `head` closes it on purpose.
bool result_was_lost() {
  struct stat output{};
  return !std::cout.flush() && (::fstat(STDOUT_FILENO, &output) != 0 || !S_ISFIFO(output.st_mode));
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe or socket must be an error that the writer sees, not the end of a run.
  std::signal(SIGPIPE, SIG_IGN);
  keep_freed_buffers();
  sluice::add_system_odbc_folders();
  sluice::Console console{std::cout, std::cerr};
  if (::isatty(STDERR_FILENO) != 0 && sluice::environment_variable("TERM") != "dumb")
    console.columns = terminal_columns;
  stop_on_signals(console.stop);
  sluice::Exit exit = sluice::run_cli({argv + 1, argv + argc}, console);
  if (result_was_lost() && exit != sluice::Exit::usage) {
    std::cerr << "error: the result could not be written to standard output; check that its disk has room\n";
    exit = sluice::Exit::failed;
  }
  if (sluice::abandoned_login_is_running()) std::_Exit(static_cast<int>(exit));
  return static_cast<int>(exit);
}
