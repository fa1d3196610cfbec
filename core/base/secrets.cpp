#include "core/base/secrets.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <vector>

#include <unistd.h>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

// Masking every occurrence of two or three letters would hide the text around them, and give them away.
constexpr std::size_t shortest_secret = 4;
constexpr std::size_t shortest_piece = 6;
constexpr std::string_view mask = "*****";
constexpr std::string_view ellipsis = "...";

/// A text without what escaping adds or doubles: quotes, braces and backslashes. Any run of blanks is one blank,
/// whether it is written out or spelled as in \n. So all the escaped forms of a secret have the same bare text.
struct BareText {
  explicit BareText(std::string_view original) {
    for (std::size_t at = 0; at < original.size(); ++at) {
      const char c = original[at];
      if (std::string_view{"\\'\"`}"}.contains(c)) continue;
      const bool is_escaped_blank = at > 0 && original[at - 1] == '\\' && std::string_view{"nrt"}.contains(c);
      const bool is_blank = is_escaped_blank || std::string_view{" \n\r\t"}.contains(c);
      if (is_blank && (text.empty() || text.back() == ' ')) continue;
      text += is_blank ? ' ' : c;
      places.push_back(at);
    }
  }

  std::string text;
  std::vector<std::size_t> places;  // Of each character, in the original.
};

/// Marks the parts of a text that must not be shown.
class Masker {
 public:
  explicit Masker(std::string_view text) : text_{text}, bare_{text}, hidden_(text.size()) {}

  void hide_whole(const std::string& secret) {
    for (std::size_t at = text_.find(secret); at != std::string::npos; at = text_.find(secret, at + 1))
      hide(at, at + secret.size());
    const std::string wanted{trim(BareText{secret}.text)};
    if (wanted.size() >= shortest_secret) hide_each(bare_.text, wanted);
  }

  void hide_pieces(const std::string& secret) {
    const std::string text = to_lower(bare_.text);
    const std::string whole = to_lower(trim(BareText{secret}.text));
    if (whole.size() < shortest_secret) return;
    const std::size_t size = std::min(shortest_piece, whole.size());
    for (std::size_t at = 0; at + size <= whole.size(); ++at) hide_each(text, whole.substr(at, size));
    // A shorter piece is known by the ellipsis that marks the cut.
    for (std::size_t kept = 2; kept < size; ++kept) {
      hide_each(text, whole.substr(0, kept).append(ellipsis));
      hide_each(text, std::string{ellipsis}.append(whole.substr(whole.size() - kept)));
    }
  }

  [[nodiscard]] std::string masked() const {
    std::string shown;
    for (std::size_t at = 0; at < text_.size(); ++at) {
      if (!hidden_[at]) {
        shown += text_[at];
      } else if (at == 0 || !hidden_[at - 1]) {
        shown += mask;
      }
    }
    return shown;
  }

 private:
  void hide_each(const std::string& bare, const std::string& wanted) {
    for (std::size_t at = bare.find(wanted); at != std::string::npos; at = bare.find(wanted, at + 1))
      hide(bare_.places[at], bare_.places[at + wanted.size() - 1] + 1);
  }

  // Half of a UTF-8 character would make the text invalid.
  void hide(std::size_t begin, std::size_t end) {
    const auto continues = [&](std::size_t at) { return (static_cast<unsigned char>(text_[at]) & 0xC0U) == 0x80U; };
    while (begin > 0 && continues(begin)) --begin;
    while (end < text_.size() && continues(end)) ++end;
    for (std::size_t at = begin; at < end; ++at) hidden_[at] = true;
  }

  std::string_view text_;
  BareText bare_;
  std::vector<bool> hidden_;
};

struct Registry {
  Registry() { read_variables(); }

  void read_variables() {
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
      const std::string_view assignment = *entry;
      const std::string_view value = assignment.substr(assignment.find('=') + 1);
      if (is_secret_variable(assignment) && trim(value).size() >= shortest_secret) variables.emplace(value);
    }
  }

  std::mutex mutex;
  std::set<std::string> credentials;
  std::set<std::string> variables;  // Only these can be in SQL.
};

Registry& registry() {
  static Registry instance;
  return instance;
}

std::string scrubbed(std::string_view text, bool is_excerpt) {
  Registry& known = registry();
  const std::scoped_lock lock{known.mutex};
  if (known.credentials.empty() && known.variables.empty()) return std::string{text};
  Masker masker{text};
  for (const std::string& secret : known.credentials) masker.hide_whole(secret);
  for (const std::string& secret : known.variables) {
    masker.hide_whole(secret);
    if (is_excerpt) masker.hide_pieces(secret);
  }
  return masker.masked();
}

}  // namespace

bool is_secret_variable(std::string_view name) {
  return name.starts_with("SLUICE_SECRET_") || name.starts_with("DBT_ENV_SECRET_");
}

void remember_secret(std::string_view value) {
  if (trim(value).size() < shortest_secret) return;
  const std::scoped_lock lock{registry().mutex};
  registry().credentials.emplace(value);
}

void remember_secret_variables() {
  const std::scoped_lock lock{registry().mutex};
  registry().read_variables();
}

std::string scrub(std::string_view text) { return scrubbed(text, false); }

std::string scrub_excerpt(std::string_view text) { return scrubbed(text, true); }

bool holds_secret_variable(std::string_view text) {
  const std::scoped_lock lock{registry().mutex};
  if (registry().variables.empty()) return false;
  Masker masker{text};
  for (const std::string& secret : registry().variables) masker.hide_whole(secret);
  return masker.masked() != text;
}

}  // namespace sluice
