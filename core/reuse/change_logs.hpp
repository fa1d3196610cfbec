#pragma once

#include "core/reuse/watcher.hpp"
#include "core/reuse/windows.hpp"
#include "core/state/catalog.hpp"
#include "core/state/ledgers.hpp"

namespace sluice {

/// What one run knows and learns of the windows in which tables have changed. A table is scanned once for all of its
/// readers, and not at all if its own reload has said what it wrote. Thread-safe.
class ChangeLogs {
 public:
  /// Who asks.
  struct Asker {
    Catalog& catalog;
    StateTables ledger;
    std::string session;  ///< As in Reads.
    WithSession with_session;
  };

  /// Brings the column's log up to the table's version, for this run and the next. A scan that fails leaves it behind.
  void update(Look& table, const std::string& column, const Asker& asker);
  /// Between two versions. Nothing if that is not known.
  std::optional<Windows> changes(Look& table, const std::string& column, const std::string& from, const std::string& to,
                                 const Asker& asker);
  void note_reload(Look& table, const std::map<std::string, Windows>& by_column, const std::string& from,
                   const std::string& to, const Asker& asker);

  /// What a reader may record of a table that has changed since the look, while it was read.
  struct Unsettled {
    std::string version;       ///< No state of the table has it. From it on, the windows that moved count as changed.
    bool follows_look = true;  ///< Otherwise the sums may be newer than the look's own version.
  };
  Unsettled unsettle(Look& table, Look& again, const WithSession& with_session);

  void record_all(Ledgers& ledgers, Catalog& catalog);

 private:
  struct Known {
    std::mutex mutex;
    ChangeLog log;
    /// What each ledger has, and in how many entries.
    std::map<StateTables, std::pair<ChangeLog, std::size_t>> stored;
    std::map<std::string, std::string> scanned;  ///< The version at which this run last did so, by column.
  };

  Known& known_of(const Look& table);
  /// The caller holds the mutex.
  static ColumnLog& log_of(Known& known, const Look& table, const std::string& column, const Asker& asker);

  std::mutex mutex_;
  std::map<std::string, Known> tables_;
};

}  // namespace sluice
