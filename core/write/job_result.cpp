#include "core/write/job_result.hpp"

#include <sluice/sdk/text.hpp>

#include "core/base/secrets.hpp"

namespace sluice {

std::string_view to_string(Status status) {
  switch (status) {
    case Status::success: return "success";
    case Status::error: return "error";
    case Status::skipped: return "skipped";
    case Status::cancelled: break;
  }
  return "cancelled";
}

Failure Failure::from(const Error& error) { return {error.kind, error.what(), error.statement, error.native_code}; }

Failure Failure::current() {
  try {
    throw;
  } catch (const Error& error) {
    return from(error);
  } catch (const ConfigError& error) {
    return {ErrorKind::config, error.what()};
  } catch (const std::exception& error) {
    return {ErrorKind::fatal, error.what()};
  }
}

std::string Failure::describe() const {
  if (statement.empty()) return message;
  constexpr std::size_t shown = 600;
  // Masked first, because cutting could leave half of a secret, which no longer matches.
  std::string excerpt = replace_all(scrub(statement), "\n", " ");
  if (excerpt.size() > shown) {
    const auto space = excerpt.rfind(' ', shown);
    excerpt = excerpt.substr(0, space != std::string::npos ? space : shown) + " ...";
  }
  return formatted("{}\n  in: {}", trim(message), excerpt);
}

}  // namespace sluice
