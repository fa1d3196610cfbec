#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "plugins/duckdb/adbc.hpp"

namespace sluice::duck {

/// What a dialect knows of a database.
struct DatabaseFacts {
  std::string catalog;  ///< What SQL calls it: DuckDB derives this from the file name.

  /// Whether any table has an index, a constraint, a default or a comment. No other process can add one meanwhile.
  enum class Attached { unknown, nothing, maybe };
  mutable std::atomic<Attached> attached = Attached::unknown;
};

/// A database that every session on its file, or on its in-memory name, shares.
struct Database : DatabaseFacts {
  Database(Instance opened, std::string name, bool only_reads)
      : DatabaseFacts{std::move(name)}, instance{std::move(opened)}, read_only{only_reads} {}

  Instance instance;
  bool read_only;
};

/// Opens the database that a connection's options name, or joins it if it is open. It closes with its last holder.
std::shared_ptr<const Database> open_database(const Options& options);

}  // namespace sluice::duck
