#include "core/sources/virtual_table.hpp"

#include <algorithm>

#include "core/sources/file_table.hpp"

namespace sluice {
namespace {

class QueryTable final : public VirtualTable {
 public:
  explicit QueryTable(const Source& source) : name_{source.name}, sql_{source.sql} {}

  // As a subquery, it can only read.
  std::vector<Column> columns(Session& session) override {
    return session.describe_query(session.select_sql({.query = sql_}));
  }
  std::string query(Session& /*session*/, const Select& /*select*/) override { return sql_; }
  bool is_scanned_for(Session& /*session*/, const std::string& /*column*/) override { return true; }
  std::string change_stamp(Session& /*session*/) override { return ""; }

  Watch watch(Session& /*session*/) override {
    return {.relation = {.name = name_}, .kind = TableKind::view, .query = sql_};
  }

 private:
  std::string name_;
  std::string sql_;
};

}  // namespace

VirtualTables virtual_tables_of(const Project& project, const std::string& connection) {
  VirtualTables tables;
  for (const Source& source : project.sources) {
    if (!source.sql.empty()) tables[source.relation] = std::make_shared<QueryTable>(source);
    if (source.files && source.connection == connection)
      tables[source.relation] = tables[times_of_files(source.relation)] = make_file_table(project, source);
  }
  return tables;
}

bool holds_files(const Project& project, const std::string& connection) {
  return std::ranges::any_of(project.sources,
                             [&](const Source& source) { return source.files && source.connection == connection; });
}

}  // namespace sluice
