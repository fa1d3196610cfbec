#pragma once

#include <string>
#include <vector>

#include <sluice/sdk/connection.hpp>

namespace sluice::postgres {

/// Puts a new table or view in the place of an old one. PostgreSQL ties views, grants, indexes and triggers to the
/// object and not to its name, so they are read from the catalog and made again.
class Replacement {
 public:
  /// `relation` is the old one, as SQL.
  Replacement(Connection& connection, std::string relation);

  /// Whether something cannot be made again, and would survive deleting and inserting the rows.
  [[nodiscard]] bool only_refill_is_safe() const;

  /// To be run in one transaction. `create` makes the new relation, which has this kind and these columns. Throws,
  /// naming them, if there are things that cannot be made again.
  [[nodiscard]] std::vector<std::string> statements(const std::string& create, TableKind kind,
                                                    const std::vector<Column>& columns) const;

 private:
  /// The old relation, or a view that reads it, however indirectly.
  struct Member {
    std::string oid;
    std::string name;
    std::string keyword;
    std::string owner;
    std::string create;
  };
  struct Obstacle {
    std::string description;
    bool stops_refill = false;
  };

  [[nodiscard]] std::string about_family(std::string_view query) const;
  [[nodiscard]] std::string lock_family() const;
  [[nodiscard]] std::string revoke_default_grants() const;
  [[nodiscard]] std::string explained(const std::string& sql, const std::string& what) const;

  Connection& connection_;
  std::string relation_;
  /// The old relation comes first, and each view after all that it reads.
  std::vector<Member> family_;
  std::vector<Obstacle> obstacles_;
};

}  // namespace sluice::postgres
