#pragma once

#include <string>

#include <sys/types.h>

namespace sluice::testing {

/// A module of scripts/ that runs a server on loopback, until this process ends, however it ends.
class ServerScript {
 public:
  explicit ServerScript(const std::string& name);
  ServerScript(const ServerScript&) = delete;
  ServerScript& operator=(const ServerScript&) = delete;
  ~ServerScript();

  [[nodiscard]] const std::string& port() const { return port_; }
  [[nodiscard]] const std::string& password() const { return password_; }

 protected:
  /// Sends a line, if there is one, and returns the answer.
  [[nodiscard]] std::string ask(const std::string& line) const;

 private:
  pid_t pid_ = 0;
  int socket_ = -1;
  std::string port_;
  std::string password_;
};

}  // namespace sluice::testing
