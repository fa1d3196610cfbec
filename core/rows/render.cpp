#include "core/rows/render.hpp"

#include <sluice/sdk/text.hpp>

namespace sluice {

RenderContext context_for(Session& session, const std::vector<InputTable>& inputs, const Relation& this_relation,
                          bool incremental) {
  const auto whole_input = [&session, &inputs](std::size_t index) {
    const Relation& relation = inputs[index].relation;
    RenderContext::InputSql sql{.relation = session.relation_sql(relation),
                                .alias = session.relation_sql({.name = relation.name})};
    if (inputs[index].is_query) sql.filtered = session.select_sql({relation});
    return sql;
  };
  const auto text_literal = [&session](std::string_view text) {
    return session.literal_sql({.kind = TypeKind::text}, std::string{text});
  };
  return {.input = whole_input,
          .text_literal = text_literal,
          .this_relation = session.relation_sql(this_relation),
          .is_incremental = incremental};
}

std::string render_whole(Session& session, const SqlTemplate& sql, const std::vector<InputTable>& inputs,
                         const Relation& this_relation) {
  return render(sql, context_for(session, inputs, this_relation, false));
}

std::int64_t count_rows(Session& session, Select rows) {
  rows.shape = Shape::count;
  return to_integer(session.fetch(session.select_sql(rows)).at(0).at(0));
}

bool has_row(Session& session, const Relation& table, const std::vector<Column>& columns, const Slice& slice) {
  const Select first{.relation = table, .columns = {columns.front().name}, .where = slice, .shape = Shape::first_row};
  return !session.fetch(session.select_sql(first)).empty();
}

std::string union_of(Session& session, const std::vector<Relation>& tables) {
  return join(tables, " UNION ALL ", [&](const Relation& table) { return session.select_sql({table}); });
}

}  // namespace sluice
