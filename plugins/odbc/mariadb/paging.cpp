#include "plugins/odbc/mariadb/paging.hpp"

#include <algorithm>
#include <map>

#include <sluice/sdk/text.hpp>

namespace sluice::generic::mariadb {
namespace {

constexpr std::size_t keyed_page_bytes = std::size_t{4} << 20U;
/// Larger, as each such page costs a pass over those before it.
constexpr std::size_t counted_page_bytes = std::size_t{48} << 20U;
constexpr std::size_t unpaged_bytes = std::size_t{32} << 20U;
/// What the driver keeps beside each row.
constexpr std::size_t row_overhead = 48;
/// The catalog's row size may be out of date, so the first page is small.
constexpr std::size_t first_page_rows = 1'000;

/// Whether a select list has only columns, or also casts of them.
bool is_row_by_row(ddl::Tokens list, bool may_cast) {
  return std::ranges::all_of(list, [&](const ddl::Token& token) {
    return token.kind == ddl::Token::Kind::quoted_name || token.is(",") ||
           (may_cast && ddl::is_any(token, {"cast", "as", "char", "(", ")"}));
  });
}

std::optional<TableScan> parse_scan(const std::string& sql, ddl::Tokens tokens, bool is_outermost) {
  if (tokens.empty() || !tokens[0].is("select")) return std::nullopt;
  const int depth = tokens[0].depth;
  const ddl::Tokens from = ddl::from_first(tokens, {"from"}, depth);
  const ddl::Tokens list = tokens.subspan(1, tokens.size() - from.size() - 1);
  if (from.size() < 4 || !is_row_by_row(list, is_outermost)) return std::nullopt;
  std::optional<TableScan> scan;
  if (from[1].is("(")) {
    // Nothing but its name may follow the inner query.
    if (is_outermost && ddl::from_first(from, {")"}, depth).size() == 2)
      scan = parse_scan(sql, ddl::in_brackets(from), false);
  } else if (ddl::leading_name(from.subspan(1)).size() == 3) {
    const ddl::Tokens rest = from.subspan(4);
    const ddl::Words clauses{"group", "having", "window",    "order", "limit", "offset", "fetch",
                             "union", "except", "intersect", "into",  "for",   "lock",   ";"};
    if (rest.empty() || (rest[0].is("where") && ddl::from_first(rest, clauses, depth).empty())) {
      scan = {.table = {.schema = quoted_name(from[1].value), .name = quoted_name(from[3].value)},
              .condition = ddl::text_of(sql, ddl::skip(rest, {"where"}))};
    }
  }
  if (scan) scan->columns = ddl::text_of(sql, list);
  return scan;
}

/// The primary key, or else another unique one, whose values are never NULL and compare as they sort.
std::vector<std::string> paging_key(Connection& connection, const MariaDbDialect& dialect, const Relation& table) {
  const Rows parts = connection.fetch(formatted(
      "SELECT index_name, column_name, nullable = '' AND sub_part IS NULL AND index_type = 'BTREE' AND column_name IN "
      "(SELECT column_name FROM information_schema.columns WHERE {0} AND data_type IN ('tinyint', 'smallint', "
      "'mediumint', 'int', 'bigint', 'decimal', 'char', 'varchar', 'binary', 'varbinary', 'uuid', 'date', 'datetime', "
      "'timestamp')) FROM information_schema.statistics WHERE {0} AND NOT non_unique "
      "ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index",
      dialect.is_table(table)));
  for (auto first = parts.begin(); first != parts.end();) {
    const auto end = std::find_if(first, parts.end(), [&](const Row& row) { return row.at(0) != first->at(0); });
    if (std::all_of(first, end, [](const Row& row) { return row.at(2) == "1"; })) {
      std::vector<std::string> key;
      for (; first != end; ++first)
        key.push_back(formatted("{}.{}", dialect.relation(table), dialect.quote(first->at(1).value_or(""))));
      return key;
    }
    first = end;
  }
  return {};
}

}  // namespace

std::optional<TableScan> TableScan::of(const std::string& query) { return parse_scan(query, tokenize(query), true); }

std::optional<Pager> Pager::of(Connection& connection, const MariaDbDialect& dialect, TableScan scan) {
  const Rows sizes = connection.fetch(
      "SELECT COALESCE(avg_row_length, 0) FROM information_schema.tables WHERE engine = 'InnoDB' AND " +
      dialect.is_table(scan.table));
  if (sizes.empty()) return std::nullopt;
  std::vector<std::string> key = paging_key(connection, dialect, scan.table);
  const bool follows_key = !key.empty() && ddl::mentions(tokenize(scan.condition), tokenize(key[0]).back().value);
  const auto row_bytes = static_cast<std::size_t>(to_integer(sizes[0].at(0)));
  Pager pager{dialect, std::move(scan), std::move(key), row_bytes};
  const std::string& condition = pager.scan_.condition;
  if (condition.empty() || follows_key) return pager;
  // Pages fix the order in which the table is read. A few rows are better found by the condition's own index.
  constexpr std::size_t least_row_bytes = 256;
  const std::size_t few_rows = unpaged_bytes / std::max(row_bytes, least_row_bytes);
  const Rows found = connection.fetch(formatted("SELECT COUNT(*) FROM (SELECT 1 FROM {} WHERE {} LIMIT {}) sluice_page",
                                                dialect.relation(pager.scan_.table), condition, few_rows));
  if (std::cmp_less(to_integer(found.at(0).at(0)), few_rows)) return std::nullopt;
  return pager;
}

Pager::Pager(const MariaDbDialect& dialect, TableScan scan, std::vector<std::string> key, std::size_t row_bytes)
    : dialect_{&dialect}, scan_{std::move(scan)}, key_{std::move(key)} {
  size_pages(row_bytes);
}

void Pager::size_pages(std::size_t row_bytes) {
  page_rows_ =
      std::max<std::size_t>((key_.empty() ? counted_page_bytes : keyed_page_bytes) / (row_bytes + row_overhead), 1);
}

std::string Pager::next_query() const {
  std::vector<std::string> conditions{scan_.condition, after_};
  std::erase(conditions, "");
  const std::string where = conditions.empty() ? "" : formatted(" WHERE ({})", join(conditions, ") AND ("));
  const std::string table = dialect_->relation(scan_.table);
  const std::size_t limit = rows_read_ == 0 ? std::min(page_rows_, first_page_rows) : page_rows_;
  // With no index to choose from, InnoDB gives the rows in the order in which it stores them.
  if (key_.empty())
    return formatted("SELECT {} FROM {} USE INDEX (){} LIMIT {} OFFSET {}", scan_.columns, table, where, limit,
                     rows_read_);
  const std::string key = join(key_, ", ");
  return formatted("SELECT {}, {} FROM {}{} ORDER BY {} LIMIT {}", scan_.columns, key, table, where, key, limit);
}

void Pager::advance(std::size_t rows, std::size_t bytes, const std::vector<Column>& key_types, const Row& last_key) {
  ended_ = rows < (rows_read_ == 0 ? std::min(page_rows_, first_page_rows) : page_rows_);
  if (ended_) return;
  rows_read_ += rows;
  size_pages(bytes / rows);
  // The server uses an index for this form, and not for a comparison of rows.
  after_.clear();
  for (std::size_t i = key_.size(); i-- > 0;) {
    const std::string value = dialect_->literal(key_types.at(i), last_key.at(i).value_or(""));
    after_ = after_.empty() ? formatted("{} > {}", key_[i], value)
                            : formatted("{0} > {1} OR ({0} = {1} AND ({2}))", key_[i], value, after_);
  }
}

}  // namespace sluice::generic::mariadb
