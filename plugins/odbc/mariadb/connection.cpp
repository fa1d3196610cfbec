#include "plugins/odbc/mariadb/connection.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include <sluice/rows/builder.hpp>
#include <sluice/rows/spelling.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/odbc/file_connection.hpp"
#include "plugins/odbc/mariadb/paging.hpp"

namespace sluice::generic::mariadb {
namespace {

constexpr int incorrect_time = 1292;

odbc::Parameter parameter_for(const Column& column) {
  switch (column.kind) {
    // BIT(1) would take the text's bytes for its bits.
    case TypeKind::boolean:
      return {.marker = "CAST(? AS UNSIGNED)",
              .spell = [](const std::string& value) { return value == "true" ? "1" : "0"; }};
    case TypeKind::floating:
      return {.spell = [column](const std::string& value) {
        if (value.contains("nan") || value.contains("inf")) throw rows::inexact(column, value, "MariaDB cannot store");
        return column.length == 32 ? rows::widened_float_text(value) : value;
      }};
    case TypeKind::timestamp_tz:
      return {.spell = [](const std::string& value) { return value.substr(0, value.rfind("+00")); }};
    default:
      // YEAR reads the text '0' as 2000.
      return {.marker = column.own_type.starts_with("year") ? "CAST(? AS UNSIGNED)" : "?"};
  }
}

odbc::Profile for_the_driver(odbc::Profile profile, const Options& options) {
  profile.parameter = parameter_for;
  // The wide calls of driver 3.1 cut text that has Ø, 高 or a NUL in it. Its narrow ones pass UTF-8 through.
  profile.wide_calls = options.flag("wide_calls", false);
  profile.rereads_single_rows = true;
  return profile;
}

class MariaDbConnection;

/// MariaDB cannot give one session's snapshot to another. So the sessions that share one take turns to send their
/// reads through the session that holds it.
struct Snapshot {
  std::mutex turn;
  MariaDbConnection* holder = nullptr;  ///< Null once the snapshot has ended.
};

class Snapshots {
 public:
  static Snapshots& all() {
    static Snapshots snapshots;
    return snapshots;
  }

  std::string add(const std::shared_ptr<Snapshot>& snapshot) {
    const std::scoped_lock lock{mutex_};
    std::erase_if(held_, [](const auto& each) { return each.second.expired(); });
    return held_.emplace(std::to_string(++count_), snapshot).first->first;
  }

  std::shared_ptr<Snapshot> find(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    const auto found = held_.find(name);
    return found != held_.end() ? found->second.lock() : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Snapshot>> held_;
  std::int64_t count_ = 0;
};

class MariaDbConnection final : public FileConnection {
 public:
  MariaDbConnection(const std::shared_ptr<const MariaDbDialect>& dialect, const Options& options)
      : FileConnection{dialect, for_the_driver(profile_of(dialect, options), options), options}, dialect_{*dialect} {}
  MariaDbConnection(const MariaDbConnection&) = delete;
  MariaDbConnection& operator=(const MariaDbConnection&) = delete;
  ~MariaDbConnection() override { release_snapshot(); }

  Capabilities refine(const Capabilities& declared) override {
    Capabilities capabilities = FileConnection::refine(declared);
    capabilities.grants = capabilities.indexes = capabilities.shares_snapshots = true;
    capabilities.watches = capabilities.checksums;
    return capabilities;
  }

  std::int64_t execute(const std::string& sql, Step step) override {
    if (step == Step::remove || step == Step::insert || step == Step::evaluate) check_engine(sql);
    return FileConnection::execute(sql, step);
  }

  // DDL would commit the transaction before its fence.
  void queue(const std::string& sql, Step step) override {
    if (sql.starts_with("DROP TABLE ")) return after_commit_.push_back(sql);
    execute(sql, step);
  }

  void commit() override {
    const std::vector<std::string> drops = std::exchange(after_commit_, {});
    FileConnection::commit();
    for (const std::string& sql : drops) execute(sql, Step::define);
  }

  void rollback() override {
    after_commit_.clear();
    release_snapshot();
    FileConnection::rollback();
  }

  std::string hold_snapshot() override {
    begin_snapshot();
    held_ = std::make_shared<Snapshot>();
    held_->holder = this;
    return Snapshots::all().add(held_);
  }

  Rows fetch(const std::string& query) override {
    Rows rows;
    in_snapshot([&](MariaDbConnection& reader) { rows = reader.FileConnection::fetch(query); });
    return rows;
  }

  std::unique_ptr<RowStream> query(const std::string& query) override {
    std::optional<Pager> pager;
    if (auto scan = TableScan::of(query)) pager = Pager::of(*this, dialect_, *std::move(scan));
    if (!pager && current_label().snapshot.empty()) return FileConnection::query(query);
    return std::make_unique<PagedRows>(*this, query, std::move(pager));
  }

  std::int64_t append(const Relation& relation, const std::string& table_sql, const std::vector<Column>& columns,
                      std::unique_ptr<RowStream> rows) override {
    check_engine(table_sql);
    try {
      // Without the list, invisible columns would be passed over.
      return FileConnection::append(relation,
                                    formatted("{} ({})", table_sql, dialect_.column_list(column_names(columns))),
                                    columns, std::move(rows));
    } catch (const Error& error) {
      if (error.native_code != incorrect_time) throw;
      throw Error{error.kind,
                  formatted("{}; MariaDB's TIMESTAMP holds only 1970 to 2038, so add a `cast` step to TIMESTAMP, which "
                            "makes the column a DATETIME, and run with --full-refresh",
                            error.what()),
                  error.native_code};
    }
  }

  void cancel() noexcept override {
    FileConnection::cancel();
    const std::scoped_lock lock{borrowed_mutex_};
    if (borrowed_ != nullptr) borrowed_->FileConnection::cancel();
    stopped_ = true;
  }

 private:
  class PagedRows final : public RowStream {
   public:
    PagedRows(MariaDbConnection& connection, std::string query, std::optional<Pager> pager)
        : connection_{connection},
          query_{std::move(query)},
          pager_{std::move(pager)},
          has_own_snapshot_{connection.current_label().snapshot.empty() && !connection.transaction_is_open()} {
      connection_.stopped_ = false;
      if (has_own_snapshot_) connection_.begin_snapshot();
      try {
        read_next_page();
      } catch (const Error&) {
        end_snapshot();
        throw;
      }
    }
    PagedRows(const PagedRows&) = delete;
    PagedRows& operator=(const PagedRows&) = delete;
    ~PagedRows() override { end_snapshot(); }

    Owned<ArrowSchema> schema() override { return rows::Builder{page_.columns}.schema(); }

    Owned<ArrowArray> next() override {
      while (page_.batches.empty() && pager_ && !pager_->has_ended()) read_next_page();
      if (page_.batches.empty()) return {};
      Owned<ArrowArray> batch = std::move(page_.batches.front());
      page_.batches.pop_front();
      return batch;
    }

   private:
    void read_next_page() {
      connection_.in_snapshot([&](MariaDbConnection& reader) {
        if (connection_.stopped_) throw Error{ErrorKind::cancelled, "cancelled"};
        page_ = pager_ ? reader.read_page(pager_->next_query(), pager_->key_size()) : reader.read_page(query_, 0);
      });
      if (pager_) pager_->advance(page_.rows, page_.bytes, page_.key_columns, page_.last_key);
    }

    void end_snapshot() noexcept {
      try {
        if (has_own_snapshot_) connection_.rollback();
      } catch (const std::exception&) {
        // Only a broken link stops a rollback, and the next statement reports that.
        return;
      }
    }

    MariaDbConnection& connection_;
    std::string query_;
    std::optional<Pager> pager_;
    bool has_own_snapshot_;
    odbc::Page page_;
  };

  void begin_snapshot() {
    execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", Step::read);
    execute("START TRANSACTION WITH CONSISTENT SNAPSHOT", Step::read);
  }

  void release_snapshot() {
    if (const auto snapshot = std::exchange(held_, nullptr)) {
      const std::scoped_lock turn{snapshot->turn};
      snapshot->holder = nullptr;
    }
  }

  void borrow(MariaDbConnection* holder) {
    const std::scoped_lock lock{borrowed_mutex_};
    borrowed_ = holder;
  }

  /// Gives `read` the session that holds the label's snapshot, or this one if the label names none.
  void in_snapshot(const std::function<void(MariaDbConnection&)>& read) {
    if (current_label().snapshot.empty()) return read(*this);
    const auto lost = [](std::string_view why) {
      return Error{ErrorKind::fatal, formatted("the source's snapshot is lost, so run again: {}", why)};
    };
    const std::shared_ptr<Snapshot> snapshot = Snapshots::all().find(current_label().snapshot);
    if (!snapshot) throw lost("it has ended");
    const std::scoped_lock turn{snapshot->turn};
    if (snapshot->holder == nullptr) throw lost("it has ended");
    borrow(snapshot->holder);
    try {
      read(*snapshot->holder);
    } catch (const Error& error) {
      borrow(nullptr);
      if (error.kind == ErrorKind::transient) throw lost(error.what());
      throw;
    } catch (...) {
      borrow(nullptr);
      throw;
    }
    borrow(nullptr);
  }

  /// The first name with a schema in a statement of a publish is the table that it writes.
  void check_engine(const std::string& sql) {
    constexpr std::size_t longest_head = 600;
    const std::vector<ddl::Token> head = tokenize(std::string_view{sql}.substr(0, longest_head));
    const ddl::Tokens name = ddl::leading_name(ddl::skip(head, {"delete", "from", "insert", "into", "update"}));
    if (name.size() != 3) return;
    const Relation table{.schema = quoted_name(name[0].value), .name = quoted_name(name[2].value)};
    if (rolls_back_.contains(table)) return;
    check_can_roll_back(*this, dialect_, table);
    rolls_back_.insert(table);
  }

  const MariaDbDialect& dialect_;
  std::set<Relation> rolls_back_;
  std::vector<std::string> after_commit_;
  std::shared_ptr<Snapshot> held_;
  std::mutex borrowed_mutex_;
  MariaDbConnection* borrowed_ = nullptr;
  std::atomic<bool> stopped_ = false;
};

}  // namespace

std::unique_ptr<Connection> connect(DialectFile file, const Options& options) {
  return std::make_unique<MariaDbConnection>(std::make_shared<const MariaDbDialect>(std::move(file)), options);
}

}  // namespace sluice::generic::mariadb
