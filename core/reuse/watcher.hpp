#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "core/reuse/look.hpp"
#include "core/sql/uses.hpp"

namespace sluice {

/// All that a query reads, through any views.
struct Reads {
  std::string obstacle;  ///< Why its result may change although none of these has.
  std::map<Relation, std::shared_ptr<Look>> looks;
  std::string session;  ///< A digest.
  bool depends_on_order = false;
};

/// A name in a view's query may be looked up beside the view, or as in any other query.
std::vector<Relation> meanings_in(const Relation& view, const Relation& name);

/// Looks at the tables of one connection, each once until it is written. Thread-safe. Its functions throw Error.
class Watcher {
 public:
  Watcher(const Capabilities& capabilities, SqlRules rules, bool wants_attachments)
      : capabilities_{capabilities}, rules_{rules}, wants_attachments_{wants_attachments} {}

  [[nodiscard]] const SqlRules& rules() const { return rules_; }
  [[nodiscard]] bool can_watch() const { return capabilities_.watches; }
  [[nodiscard]] bool has_stamps() const { return capabilities_.change_stamps; }

  /// Looks at many in one statement, if the adapter can.
  void look_ahead(const std::vector<Relation>& relations, const WithSession& with_session);
  std::shared_ptr<Look> look(const Relation& relation, const WithSession& with_session, WatchExtras extras = {});
  /// Tables that were small before they were written are asked for their checksums too, if that costs no statement.
  Reads follow(const sql::Uses& uses, const WithSession& with_session);
  /// Looks again, whatever is known, and keeps nothing.
  std::vector<std::shared_ptr<Look>> look_anew(const std::vector<Relation>& relations, const WithSession& with_session,
                                               WatchExtras extras = {}) const;

  /// The run has written the table, or has made the view with this query.
  void note_written(const Relation& relation, const std::string& query = "");
  /// The run may have written anything, or has changed its settings.
  void forget_all();

  /// For a plan, which writes nothing: the run would write the table, or make the view.
  void expect_written(const Relation& relation, const std::string& query = "");
  bool is_expected_written(const Look& look);
  /// A digest of the SQL with which this run makes the view. Empty if it does not.
  std::string made_with(const Look& view);

 private:
  std::vector<std::shared_ptr<Look>> look_at(const std::vector<Relation>& relations, const WithSession& with_session,
                                             WatchExtras extras);
  SessionFacts session(const WithSession& with_session);
  bool are_small(const std::vector<Relation>& relations);

  Capabilities capabilities_;
  SqlRules rules_;
  bool wants_attachments_;

  std::mutex mutex_;
  std::map<Relation, std::shared_ptr<Look>> by_spelling_;
  std::map<Relation, std::weak_ptr<Look>> by_table_;
  std::set<Relation> small_;
  std::optional<SessionFacts> session_;
  // A look that was under way during a write is not kept.
  std::uint64_t writes_ = 0;
  std::uint64_t all_written_at_ = 0;
  std::map<std::string, std::uint64_t> written_at_;
  std::map<std::string, std::string> views_made_;
  std::set<std::string> written_;
  std::set<std::string> expected_;
};

/// A connection, and the means to ask it something.
struct Place {
  Watcher& watcher;
  WithSession with_session;
};

}  // namespace sluice
