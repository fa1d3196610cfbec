// Where DDL commits, a run can be killed or can stall between any two statements of a swap.

#include <span>

#include "plugin-api/conformance/fixture.hpp"

namespace sluice::conformance {
namespace {

/// A table of two rows, and its rebuild of three.
class TrialSwap {
 public:
  TrialSwap(Fixture& fixture, bool changes_columns)
      : fixture_{fixture}, target_{fixture.scratch()}, build_{fixture.scratch()} {
    const std::string& source = fixture.source().sql;
    Session& session = fixture.session();
    session.stage({.relation = target_, .query = formatted("SELECT row_id FROM {} WHERE row_id < 2", source)});
    session.stage(
        {.relation = build_,
         .query = formatted("SELECT row_id{} FROM {} WHERE row_id > 4", changes_columns ? ", batch_day" : "", source)});
    try {
      statements_ = session.swap_sql({.target = target_, .build = {.relation = build_}});
    } catch (const Error& error) {
      if (error.kind != ErrorKind::unsupported) throw;
      throw CheckEnded{Verdict::skipped, error.what()};
    }
  }

  [[nodiscard]] std::size_t size() const { return statements_.size(); }

  /// A run that takes over drops the stalled run's build, and the stalled run then goes on until a statement fails.
  void stall_after(std::size_t sent) {
    for (const std::string& sql : std::span{statements_}.first(sent)) fixture_.session().execute(sql);
    expect_rows(sent == 0 ? "before the swap" : formatted("if the run is killed after `{}`", statements_[sent - 1]));
    fixture_.session().drop({build_}, TableKind::table);
    for (const std::string& sql : std::span{statements_}.subspan(sent)) {
      try {
        fixture_.session().execute(sql);
      } catch (const Error& error) {
        if (error.kind != ErrorKind::fatal && error.kind != ErrorKind::not_found) throw;
        break;
      }
      expect_rows(formatted("if a stalled run sends `{}` after another has dropped its build", sql));
    }
  }

 private:
  void expect_rows(const std::string& when) {
    Session& session = fixture_.session();
    const bool exists = session.describe_table(target_).exists();
    const std::string rows =
        exists ? text_of(session.fetch("SELECT row_id FROM " + session.relation_sql(target_))) : "";
    expect(rows == "0 1" || rows == "5 6 7",
           formatted("the table {} {}; swap in one statement, or in a transaction",
                     exists ? "has neither its old rows nor the new" : "is lost", when));
  }

  Fixture& fixture_;
  Relation target_;
  Relation build_;
  std::vector<std::string> statements_;
};

void swap_keeps_the_table(Fixture& fixture) {
  for (const bool changes_columns : {false, true}) {
    for (std::size_t sent = 0, statements = 1; sent < statements; ++sent) {
      TrialSwap swap{fixture, changes_columns};
      statements = swap.size();
      swap.stall_after(sent);
    }
  }
}

}  // namespace

std::vector<Check> swap_checks() {
  return {{"publish", "a swap that is killed or stalls cannot lose the table", swap_keeps_the_table}};
}

}  // namespace sluice::conformance
