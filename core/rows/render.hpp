#pragma once

#include <string>
#include <vector>

#include "core/state/facts.hpp"

namespace sluice {

/// A context in which every input is read whole. It refers to the session and the inputs.
RenderContext context_for(Session& session, const std::vector<InputTable>& inputs, const Relation& this_relation,
                          bool incremental);

/// SQL that belongs to no batch, such as a view's or a table's.
std::string render_whole(Session& session, const SqlTemplate& sql, const std::vector<InputTable>& inputs,
                         const Relation& this_relation);

std::int64_t count_rows(Session& session, Select rows);
/// `columns` are the table's.
bool has_row(Session& session, const Relation& table, const std::vector<Column>& columns, const Slice& slice);

/// A query of all the tables' rows. Empty if there are no tables.
std::string union_of(Session& session, const std::vector<Relation>& tables);

}  // namespace sluice
