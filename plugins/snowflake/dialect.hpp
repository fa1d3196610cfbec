#pragma once

#include <span>

#include <sluice/sdk/dialect.hpp>
#include <sluice/sdk/sql_scanner.hpp>

namespace sluice::snowflake {

struct Definition;

constexpr SqlRules sql_rules{
    .backslash_escapes = true,
    .flat_comments = true,
    .slash_comments = true,
    .pure_functions =
        "add_months array_construct array_contains array_size array_to_string booland_agg boolor_agg charindex "
        "contains "
        "convert_timezone date_from_parts dateadd datediff dayname dayofmonth dayofweek dayofyear decode div0 div0null "
        "endswith equal_null flatten get get_path hash iff initcap len monthname nullifzero nvl nvl2 object_construct "
        "parse_json parse_url regexp_count regexp_instr regexp_like regexp_substr rlike sha1 sha2 split split_to_table "
        "startswith time_slice timeadd timediff timestamp_from_parts timestampadd timestampdiff to_boolean to_char "
        "to_date "
        "to_decimal to_double to_json to_number to_time to_timestamp to_timestamp_ltz to_timestamp_ntz to_timestamp_tz "
        "to_varchar to_variant try_parse_json try_to_boolean try_to_date try_to_decimal try_to_double try_to_number "
        "try_to_timestamp try_to_timestamp_ntz typeof weekofyear zeroifnull"};

/// dialect.cpp spells values and queries, tables.cpp reads the catalog and makes tables, and replace.cpp replaces them.
class SnowflakeDialect final : public Dialect {
 public:
  explicit SnowflakeDialect(const Options& options = {}) : project_models_{options.table("project_model")} {}

  [[nodiscard]] std::string now_ms() const override;
  std::vector<Table> list_tables(Connection& connection, const Relation& schema) const override;
  Table describe_table(Connection& connection, const Relation& relation) const override;
  std::vector<std::string> primary_key(Connection& connection, const Relation& table) const override;
  std::vector<Table> describe_tables(Connection& connection, const std::vector<Relation>& relations,
                                     Detail detail) const override;

  [[nodiscard]] std::string fold(std::string_view plain_name) const override;
  [[nodiscard]] std::string text_literal(std::string_view text) const override;
  [[nodiscard]] std::string literal(const Column& type, std::string_view value) const override;
  [[nodiscard]] std::string type_for(const Column& foreign) const override;
  [[nodiscard]] std::string condition(const Condition& condition) const override;
  [[nodiscard]] std::string hash_slot(const Column& column, int modulus) const override;
  [[nodiscard]] std::vector<std::string> checksum_aggregates(const std::vector<Column>& columns) const override;
  [[nodiscard]] std::string time_group(const Column& time, std::int64_t step) const override;
  bool scans_whole_table(Connection& connection, const Relation& table, const std::string& exact_column) const override;
  std::string change_stamp(Connection& connection, const Relation& table) const override;
  std::vector<Watch> watch(Connection& connection, const std::vector<Relation>& relations,
                           WatchExtras extras) const override;
  SessionFacts describe_session(Connection& connection) const override;
  [[nodiscard]] std::string delete_matching(const Relation& table, const Relation& stage,
                                            std::string_view condition) const override;

  void create_schema(Connection& connection, const Relation& schema) const override;
  void create_table(Connection& connection, const TableSpec& spec) const override;
  std::int64_t stage(Connection& connection, const TableSpec& spec) const override;
  void create_view(Connection& connection, const Relation& view, const std::string& query) const override;
  void drop(Connection& connection, const std::vector<Relation>& relations, TableKind kind) const override;
  Swap swap(Connection& connection, const Relation& target, const Table& old, const TableSpec& build) const override;
  void configure(Connection& connection, const TableSpec& spec, TableKind kind) const override;
  void run_post_hook(Connection& connection, const Relation& table, const std::string& sql,
                     const std::string& place) const override;
  void recover(Connection& connection, const std::string& invocation_id) const override;

 private:
  /// What SHOW OBJECTS says.
  struct Listed {
    Table table;
    std::int64_t rows = 0;
  };

  /// The named columns of SHOW `what`, for the objects in the relation's schema whose names are like its name.
  /// The first column must be the name.
  Rows show(Connection& connection, std::string_view what, const Relation& like,
            const std::vector<std::string>& columns) const;
  std::vector<Listed> objects_like(Connection& connection, const Relation& like) const;
  Listed listed(Connection& connection, const Relation& relation) const;
  std::vector<Listed> listed(Connection& connection, const std::vector<Relation>& relations) const;
  std::vector<Listed> listed_by_schema(Connection& connection, const std::vector<Relation>& relations) const;
  /// Fills in the watches at these positions with one statement. Throws if any cannot be read.
  void read_watches(Connection& connection, const std::vector<Relation>& relations, std::span<const std::size_t> some,
                    WatchExtras extras, std::vector<Watch>& watches) const;
  /// Costs a statement, so it looks only at the project's own tables.
  void find_hidden_rows(Connection& connection, const std::vector<Relation>& relations,
                        std::vector<Listed>& objects) const;
  /// None if it is missing, or is a view that no longer compiles.
  std::vector<Column> columns_of(Connection& connection, const Relation& relation, TableKind kind) const;
  /// CREATE for an empty table that is hybrid or clustered.
  std::string create_with_columns(Connection& connection, const TableSpec& spec, std::string_view if_not_exists) const;
  /// Creates a placeholder that no other role may read, and gives the start of the statement that replaces it.
  std::string reserve_closed(Connection& connection, const TableSpec& spec) const;

  void overwrite(Connection& connection, const TableSpec& spec) const;
  /// The statements that let a table which must stay, because it has `rule`, take these columns. Throws if it cannot.
  [[nodiscard]] std::vector<std::string> make_room(const Relation& target, const Table& old,
                                                   const std::vector<Column>& columns, const std::string& rule) const;
  /// The statements that replace the table's rows.
  [[nodiscard]] std::vector<std::string> refill(const Relation& target, const std::vector<Column>& columns,
                                                Select rows) const;
  std::vector<std::string> clone_over(Connection& connection, const Relation& target, const TableSpec& build) const;
  static void check_hybrid_fits(const Relation& target, const Table& old, const TableSpec& build);
  /// CREATE OR REPLACE VIEW as far as AS, with the old view's policies and tags.
  std::string replace_view(Connection& connection, const Relation& view, const Definition& old,
                           const std::string& query) const;
  void replace_table_with_view(Connection& connection, const Relation& view, const std::string& query) const;

  Options project_models_;  // Each key is a schema, and its value a table.
};

bool is_transient(const TableSpec& spec);
/// TABLE or TRANSIENT TABLE.
std::string_view table_word(const TableSpec& spec);

/// `type` is spelled as DESCRIBE spells it.
Column to_column(std::string name, std::string type);
std::vector<Column> to_columns(const Rows& description);

/// What a run's transactions are called, so that a later run can find those that it left open.
std::string transaction_name(std::string_view invocation_id);

}  // namespace sluice::snowflake
