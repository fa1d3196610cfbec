#pragma once

#include <vector>

#include "core/state/facts.hpp"

namespace sluice {

bool has_audits(const ModelPlan& plan);

/// Checks staged rows against the model's audits, and against its `unique_key`. `tables` together hold the rows.
/// Throws Error, naming the audit and showing an offending row.
/// `columns` are the tables', if they are known. Returns the failures of the audits that only warn.
std::vector<std::string> run_audits(Session& session, const ModelPlan& plan, const std::vector<InputTable>& inputs,
                                    const std::vector<Relation>& tables, const std::vector<Column>& columns = {});

/// The same for the rows of a query, and without the audits in SQL.
std::vector<std::string> audit_query(Session& session, const ModelPlan& plan, const std::string& query,
                                     const std::vector<Column>& columns);

}  // namespace sluice
