#pragma once

#include <string>
#include <string_view>

namespace sluice {

/// Stands for the rows that a window reads of its tracked inputs. It has one token for each input: four digits for how
/// the input is looked at, and twelve for what was seen.
class Fingerprint {
 public:
  enum class Match {
    same,
    unknown,  ///< An input was not looked at in this way, and no other differs.
    differs,
  };

  Fingerprint() = default;
  explicit Fingerprint(std::string_view stored) : tokens_{stored} {}

  void add(std::string_view method, std::string_view seen);
  /// Takes the other's token for the method. False if it has none.
  bool add_from(const Fingerprint& other, std::string_view method);
  [[nodiscard]] Fingerprint without(std::string_view method) const;

  [[nodiscard]] Match match(const Fingerprint& now) const;
  /// `now`, but with this one's own token wherever it has one.
  [[nodiscard]] Fingerprint completed_by(const Fingerprint& now) const;

  [[nodiscard]] const std::string& text() const { return tokens_; }
  bool operator==(const Fingerprint&) const = default;

 private:
  [[nodiscard]] std::string_view token_like(std::string_view token) const;

  std::string tokens_;
};

}  // namespace sluice
