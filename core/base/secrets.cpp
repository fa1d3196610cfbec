#include "core/base/secrets.hpp"

#include <mutex>
#include <set>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

// Longest first, so that a secret which contains another is masked whole.
struct LongestFirst {
  bool operator()(const std::string& left, const std::string& right) const {
    return left.size() != right.size() ? left.size() > right.size() : left < right;
  }
};

struct Registry {
  std::mutex mutex;
  std::set<std::string, LongestFirst> secrets;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

void remember_secret(std::string_view value) {
  // Masking every occurrence of two or three letters would hide the text around them, and give them away.
  constexpr std::size_t shortest = 4;
  if (trim(value).size() < shortest) return;
  const std::scoped_lock lock{registry().mutex};
  registry().secrets.emplace(value);
  // As it appears inside a SQL string, and inside an ODBC connection string.
  registry().secrets.insert(replace_all(value, "'", "''"));
  registry().secrets.insert(replace_all(value, "}", "}}"));
}

std::string scrub(std::string_view text) {
  std::string clean{text};
  const std::scoped_lock lock{registry().mutex};
  for (const std::string& secret : registry().secrets) {
    if (clean.contains(secret)) clean = replace_all(clean, secret, "*****");
  }
  return clean;
}

}  // namespace sluice
