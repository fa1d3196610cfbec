#pragma once

#include <memory>

#include <sluice/sdk/dialect.hpp>
#include <sluice/sdk/sql_scanner.hpp>

#include "plugins/duckdb/attachments.hpp"

namespace sluice::duck {

struct DatabaseFacts;

/// dialect.cpp spells names and values, and tables.cpp changes and replaces tables.
class DuckDialect : public Dialect {
 public:
  explicit DuckDialect(const Options& options);

  [[nodiscard]] std::string now_ms() const override;
  std::vector<Table> list_tables(Connection& connection, const Relation& schema) const override;
  Table describe_table(Connection& connection, const Relation& relation) const override;
  std::vector<std::string> primary_key(Connection& connection, const Relation& table) const override;

  [[nodiscard]] std::string fold(std::string_view plain_name) const override;
  [[nodiscard]] std::string relation(const Relation& relation) const override;
  [[nodiscard]] std::string literal(const Column& type, std::string_view value) const override;
  [[nodiscard]] std::string type_for(const Column& foreign) const override;
  [[nodiscard]] std::string condition(const Condition& condition) const override;
  [[nodiscard]] std::string hash_slot(const Column& column, int modulus) const override;
  [[nodiscard]] std::vector<std::string> checksum_aggregates(const std::vector<Column>& columns) const override;
  [[nodiscard]] std::string time_group(const Column& time, std::int64_t step) const override;

  std::vector<Watch> watch(Connection& connection, const std::vector<Relation>& relations,
                           WatchExtras extras) const override;
  SessionFacts describe_session(Connection& connection) const override;

  void alter_column(Connection& connection, const Relation& table, Alteration alteration,
                    const Column& column) const override;
  void create_view(Connection& connection, const Relation& view, const std::string& query) const override;
  Swap swap(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const override;
  void configure(Connection& connection, const TableSpec& spec, TableKind kind) const override;
  void run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                     const std::string& place) const override;

 protected:
  /// Statements that give a rebuilt table what it keeps of the old one.
  struct Inheritance {
    /// If the old table has constraints or defaults, these replace it by one with the same, and the build's rows.
    std::vector<std::string> remake;
    std::vector<std::string> attach;  ///< Comments and indexes, the model's included.
  };

  Attachments attachments_of(Connection& connection, const Relation& table) const;
  /// Throws if the build does not fit the old table's constraints.
  Inheritance carry_over(Connection& connection, Attachments kept, const Relation& target, const Table& old,
                         const TableSpec& build) const;
  /// Runs a query for `attachments_of`.
  virtual Rows read_catalog(Connection& connection, const std::string& query) const;

 private:
  /// A condition on the rows of a catalog function.
  [[nodiscard]] std::string in_schema(const Relation& schema) const;
  [[nodiscard]] TableKind listed_kind(Connection& connection, const Relation& relation) const;

  // A dialect lasts as long as its session, so holding this keeps an in-memory database through a reconnection.
  std::shared_ptr<const DatabaseFacts> database_;
};

/// `type` is spelled as DESCRIBE spells it.
Column to_column(std::string name, std::string type);

inline constexpr Capabilities capabilities{.microbatch_concurrency = true,
                                           .delete_lock = Lock::row,
                                           .insert_lock = Lock::none,
                                           .partition_pushdown = true,
                                           .streaming_publish = true,
                                           .session_time_zone = true,
                                           .update_by_key = true,
                                           .indexes = true,
                                           .select_alarm = true,
                                           .checksums = true,
                                           .watches = true};
constexpr SqlRules sql_rules{
    .return_ends_comments = true,
    .pure_functions =
        "array_length array_to_string contains date_add date_diff date_sub datediff datepart datetrunc dayname "
        "dayofmonth "
        "dayofweek dayofyear ends_with epoch epoch_ms epoch_us error format generate_series hash instr isodow "
        "json_extract "
        "json_extract_string lcase len list_contains list_filter list_sort list_transform list_value make_date "
        "make_time "
        "make_timestamp monthname printf range regexp_extract regexp_full_match regexp_matches sha256 starts_with "
        "str_split strftime string_split strlen strpos strptime struct_pack time_bucket timezone to_days to_hours "
        "to_json "
        "to_minutes to_months to_seconds to_timestamp to_weeks to_years try_strptime typeof ucase weekofyear "
        // As the catalog spells them in a view.
        "count_star main.date_part main.list_value main.ltrim main.position main.rtrim main.struct_pack main.substring "
        "main.timezone main.trim"};

}  // namespace sluice::duck
