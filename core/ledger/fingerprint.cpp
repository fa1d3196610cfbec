#include "core/ledger/fingerprint.hpp"

#include <algorithm>

#include "core/base/digest.hpp"

namespace sluice {
namespace {

constexpr std::size_t method_digits = 4;
constexpr std::size_t token_digits = 16;

// The first digits of a digest hardly depend on the text's last bytes, so it is digested twice.
std::string mixed_digest(std::string_view text) { return digest(digest(text)); }

}  // namespace

void Fingerprint::add(std::string_view method, std::string_view seen) {
  tokens_ += mixed_digest(method).substr(0, method_digits) + mixed_digest(seen).substr(0, token_digits - method_digits);
}

bool Fingerprint::add_from(const Fingerprint& other, std::string_view method) {
  const std::string_view token = other.token_like(mixed_digest(method));
  tokens_ += token;
  return !token.empty();
}

Fingerprint Fingerprint::without(std::string_view method) const {
  Fingerprint rest = *this;
  if (const std::string_view token = token_like(mixed_digest(method)); !token.empty())
    rest.tokens_.erase(tokens_.find(token), token.size());
  return rest;
}

/// The same token, or else the first with its method. Two methods may have the same digits.
std::string_view Fingerprint::token_like(std::string_view token) const {
  std::string_view found;
  for (std::size_t at = 0; at < tokens_.size(); at += token_digits) {
    const std::string_view own = std::string_view{tokens_}.substr(at, token_digits);
    if (own == token || (found.empty() && own.starts_with(token.substr(0, method_digits)))) found = own;
  }
  return found;
}

Fingerprint::Match Fingerprint::match(const Fingerprint& now) const {
  Match worst = Match::same;
  for (std::size_t at = 0; at < now.tokens_.size(); at += token_digits) {
    const std::string_view token = std::string_view{now.tokens_}.substr(at, token_digits);
    const std::string_view own = token_like(token);
    if (own != token) worst = std::max(worst, own.empty() ? Match::unknown : Match::differs);
  }
  return worst;
}

Fingerprint Fingerprint::completed_by(const Fingerprint& now) const {
  Fingerprint completed;
  for (std::size_t at = 0; at < now.tokens_.size(); at += token_digits) {
    const std::string_view token = std::string_view{now.tokens_}.substr(at, token_digits);
    completed.tokens_ += token_like(token).empty() ? token : token_like(token);
  }
  return completed;
}

}  // namespace sluice
