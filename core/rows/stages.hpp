#pragma once

#include <memory>
#include <vector>

#include <sluice/sdk/session.hpp>

#include "core/ledger/state_names.hpp"

namespace sluice {

/// The stage tables of one job. Their owner drops them.
class Stages {
 public:
  /// `attempts` counts the tables, and makes each name new.
  Stages(const StateNames& names, ClaimEpoch epoch, std::size_t job, int& attempts)
      : names_{&names}, epoch_{epoch}, job_{job}, attempts_{&attempts} {}

  /// A new name each time, since an attempt that seemed to fail may still be running.
  Relation new_table() { return unused_.emplace_back(names_->stage(epoch_, job_, ++*attempts_)); }
  /// Marks a table as complete, and holding some of the job's rows.
  void keep(const Relation& table, std::int64_t rows) {
    kept_.push_back(table);
    std::erase(unused_, kept_.back());
    rows_ += rows;
  }
  /// Loads a stream into a new table, keeps that, and returns its rows.
  std::int64_t receive(Session& session, const std::vector<Column>& columns, std::unique_ptr<RowStream> stream) {
    const Relation table = new_table();
    session.create_table({.relation = table, .role = Role::stage, .columns = columns});
    const std::int64_t rows = session.load(table, std::move(stream));
    keep(table, rows);
    return rows;
  }

  [[nodiscard]] std::size_t job() const { return job_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] const std::vector<Relation>& kept() const { return kept_; }
  [[nodiscard]] std::vector<Relation> all() const {
    std::vector<Relation> tables = unused_;
    tables.insert(tables.end(), kept_.begin(), kept_.end());
    return tables;
  }

 private:
  const StateNames* names_;
  ClaimEpoch epoch_;
  std::size_t job_;
  int* attempts_;
  std::vector<Relation> unused_;
  std::vector<Relation> kept_;
  std::int64_t rows_ = 0;
};

}  // namespace sluice
