#include "core/plan/schema_change.hpp"

#include <algorithm>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

bool no_longer(std::int64_t source, std::int64_t target) {
  return target == Column::unlimited || (source != Column::unlimited && source <= target);
}

/// Digits before the point.
std::int64_t whole_digits(const Column& number) {
  if (number.length == Column::unlimited) return Column::unlimited;
  if (number.kind == TypeKind::decimal) return number.length - number.scale;
  constexpr double digits_per_bit = 0.30103;
  return static_cast<std::int64_t>(static_cast<double>(number.length - 1) * digits_per_bit) + 1;
}

bool fits_decimal(const Column& source, const Column& target) {
  if (source.kind != TypeKind::integer && source.kind != TypeKind::decimal) return false;
  if (target.length == Column::unlimited) return true;
  return no_longer(whole_digits(source), whole_digits(target)) && source.scale <= target.scale;
}

class SchemaPlanner {
 public:
  explicit SchemaPlanner(OnSchemaChange policy)
      : policy_{policy},
        alters_{policy == OnSchemaChange::append_new_columns || policy == OnSchemaChange::sync_all_columns} {}

  void added(const Column& column) {
    if (policy_ == OnSchemaChange::fail) return objections_.push_back(column.name + " is new");
    if (alters_) change_.steps.push_back({Alteration::add, column});
    change_.notes.push_back(formatted("column {} is new, and {}", column.name,
                                      alters_ ? "is added; rows loaded earlier have NULL there" : "is left out"));
  }

  void removed(const Column& stored) {
    if (policy_ == OnSchemaChange::fail) return objections_.push_back(stored.name + " is gone");
    const bool drops = policy_ == OnSchemaChange::sync_all_columns;
    if (drops) change_.steps.push_back({Alteration::drop, stored});
    change_.notes.push_back(formatted("column {} is gone from the model, and {}", stored.name,
                                      drops ? "is dropped" : "new rows have NULL there"));
  }

  void outgrown(Column now, const Column& stored) {
    if (!alters_ || !fits(stored, now)) {
      return objections_.push_back(
          formatted("{} is now {}, which does not fit in {}", now.name, now.type, stored.type));
    }
    change_.notes.push_back(formatted("column {} is widened from {} to {}", stored.name, stored.type, now.type));
    now.name = stored.name;
    change_.steps.push_back({Alteration::widen, std::move(now)});
  }

  SchemaChange finish() {
    if (objections_.empty()) return std::move(change_);
    throw Error{ErrorKind::fatal,
                formatted("the model's columns no longer match its table: {}. Rebuild it with --full-refresh{}",
                          join(objections_, ", "), alters_ ? "" : ", or set on_schema_change")};
  }

 private:
  OnSchemaChange policy_;
  bool alters_;
  SchemaChange change_;
  std::vector<std::string> objections_;
};

}  // namespace

bool fits(const Column& source, const Column& target) {
  if (!source.type.empty() && source.type == target.type) return true;
  if (!source.type.empty() && !target.family.empty() && source.family != target.family) return false;
  if (target.kind == TypeKind::decimal) return fits_decimal(source, target);
  if (source.kind != target.kind) return false;
  switch (target.kind) {
    case TypeKind::other: return !target.family.empty() && target.length == Column::unlimited;
    case TypeKind::boolean:
    case TypeKind::date: return true;
    case TypeKind::time:
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz: return source.scale <= target.scale;
    default: return no_longer(source.length, target.length);
  }
}

bool same_columns(const std::vector<Column>& model, const std::vector<Column>& table) {
  return model.size() == table.size() && std::ranges::all_of(model, [&](const Column& column) {
           const Column* stored = find_column(table, column.name);
           return stored != nullptr && fits(column, *stored);
         });
}

std::vector<Column> own_columns(const Model& model, std::vector<Column> stored) {
  std::erase_if(stored, [&](const Column& each) {
    return model.versioning && (equals_ignoring_case(each.name, Versioning::valid_from) ||
                                equals_ignoring_case(each.name, Versioning::valid_to));
  });
  return stored;
}

std::vector<Column> validity_columns(const Model& model, const std::vector<Column>& columns) {
  if (!model.versioning) return {};
  const Column* const updated_at = find_column(columns, model.versioning->updated_at);
  const bool is_zoned = updated_at != nullptr && updated_at->kind == TypeKind::timestamp_tz;
  constexpr int microseconds = 6;
  Column from{.kind = is_zoned ? TypeKind::timestamp_tz : TypeKind::timestamp, .scale = microseconds};
  if (is_zoned || (updated_at != nullptr && updated_at->kind == TypeKind::timestamp)) from = *updated_at;
  Column to = from;
  from.name = Versioning::valid_from;
  to.name = Versioning::valid_to;
  return {from, to};
}

SchemaChange plan_schema_change(OnSchemaChange policy, const std::vector<Column>& model,
                                const std::vector<Column>& table) {
  SchemaPlanner planner{policy};
  for (const Column& column : model) {
    const Column* stored = find_column(table, column.name);
    if (stored == nullptr) {
      planner.added(column);
    } else if (!fits(column, *stored)) {
      planner.outgrown(column, *stored);
    }
  }
  for (const Column& stored : table) {
    if (find_column(model, stored.name) == nullptr) planner.removed(stored);
  }
  return planner.finish();
}

}  // namespace sluice
