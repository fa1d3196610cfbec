#pragma once

#include <memory>
#include <optional>

#include <sluice/sdk/dialect.hpp>

#include "plugins/snowflake/definition.hpp"
#include "plugins/snowflake/grants.hpp"

namespace sluice::snowflake {

/// What is known of one schema. The sessions of a run share it, so that it costs no statement for each model. It is
/// read again after two minutes. Outside a run, nothing is kept.
class SchemaFacts {
 public:
  enum class Object {
    unknown,      ///< Its own definition must be read.
    not_seen,     ///< It was missing, and may have been created since.
    plain_table,  ///< With nothing that CREATE OR REPLACE would lose.
    plain_view,
  };

  /// Of the schema that holds `relation`.
  SchemaFacts(Connection& connection, const Dialect& dialect, const Relation& relation);

  Object look_up(const Relation& relation);
  /// For an object that this run may have changed.
  void forget(const Relation& relation);
  /// What a new table is given.
  std::vector<Grant> future_grants();

  /// Takes the future grants from a table that has just been created. Returns those that are left.
  std::vector<Grant> try_to_close(const Relation& table);
  /// The same, but throws if any is left.
  void close(const Relation& table);

 private:
  struct Known;

  void read_objects();

  Connection& connection_;
  const Dialect& dialect_;
  Relation schema_;
  std::shared_ptr<Known> known_;
};

/// Nothing if the object is missing.
std::optional<Definition> definition_of(Connection& connection, const Dialect& dialect, const Relation& relation);

}  // namespace sluice::snowflake
