#include "plugin-api/src/ledger_table.hpp"

#include <array>
#include <ranges>
#include <variant>

#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

using NumberMember = std::int64_t LedgerEntry::*;
using TextMember = std::string LedgerEntry::*;

struct Field {
  std::string_view column;
  std::variant<NumberMember, TextMember> member;
  std::int64_t length = 64;
};

constexpr auto fields = std::to_array<Field>({
    {"format_version", &LedgerEntry::format_version},
    {"model_name", &LedgerEntry::model, 255},
    {"build_name", &LedgerEntry::build, 128},
    {"entry_kind", &LedgerEntry::kind, 32},
    {"window_start", &LedgerEntry::window_start},
    {"window_end", &LedgerEntry::window_end},
    {"partition_value", &LedgerEntry::partition, 4000},
    {"row_total", &LedgerEntry::rows},
    {"definition_digest", &LedgerEntry::definition, 64},
    {"input_epochs", &LedgerEntry::inputs, 8000},
    {"request_id", &LedgerEntry::request, 64},
    {"lease_epoch", &LedgerEntry::epoch},
    {"commit_sequence", &LedgerEntry::sequence},
});

// Warehouses limit a statement's size.
constexpr std::size_t entries_per_insert = 500;
constexpr std::size_t bytes_per_insert = 400'000;

std::string is_one_of(const Dialect& dialect, const std::vector<std::string>& models) {
  return formatted("model_name IN ({})",
                   join(models, ", ", [&](const std::string& name) { return dialect.text_literal(name); }));
}

std::vector<std::string> to_literals(const Dialect& dialect, const LedgerEntry& entry) {
  std::vector<std::string> literals;
  for (const Field& field : fields) {
    const auto* text = std::get_if<TextMember>(&field.member);
    literals.push_back(text != nullptr ? dialect.text_literal(entry.**text)
                                       : std::to_string(entry.*std::get<NumberMember>(field.member)));
  }
  return literals;
}

LedgerEntry to_entry(Row row) {
  LedgerEntry entry;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (const auto* text = std::get_if<TextMember>(&fields[i].member)) {
      entry.** text = std::move(row.at(i)).value_or("");
    } else {
      entry.*std::get<NumberMember>(fields[i].member) = to_integer(row.at(i));
    }
  }
  return entry;
}

}  // namespace

std::vector<std::string> LedgerTable::exact_columns() const {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(dialect_.fold(field.column));
  return names;
}

void LedgerTable::create() {
  TableSpec spec{.relation = relation_, .role = Role::state};
  for (const Field& field : fields) {
    const TypeKind kind = std::holds_alternative<TextMember>(field.member) ? TypeKind::text : TypeKind::integer;
    spec.columns.push_back({.name = std::string{field.column}, .kind = kind, .length = field.length});
  }
  dialect_.create_table(connection_, spec);
}

std::vector<LedgerEntry> LedgerTable::read_where(const std::string& predicate) {
  Rows rows = connection_.fetch(formatted("SELECT {} FROM {} WHERE {}", dialect_.column_list(exact_columns()),
                                          dialect_.relation(relation_), predicate));
  std::vector<LedgerEntry> entries;
  entries.reserve(rows.size());
  for (Row& row : rows) entries.push_back(to_entry(std::move(row)));
  return entries;
}

std::vector<LedgerEntry> LedgerTable::read(const std::vector<std::string>& models) {
  try {
    return read_where(models.empty() ? "1 = 1" : is_one_of(dialect_, models));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::not_found) throw;
    return {};
  }
}

void LedgerTable::record(const std::vector<LedgerEntry>& entries, const std::vector<std::string>& compact_models) {
  if (!compact_models.empty())
    connection_.queue(dialect_.delete_rows(relation_, is_one_of(dialect_, compact_models)), Step::record);
  for (auto next = entries.begin(); next != entries.end();) {
    std::vector<std::vector<std::string>> rows;
    for (std::size_t bytes = 0; next != entries.end() && rows.size() < entries_per_insert && bytes < bytes_per_insert;
         ++next) {
      rows.push_back(to_literals(dialect_, *next));
      bytes += next->inputs.size();
    }
    connection_.queue(dialect_.insert_rows(relation_, exact_columns(), rows), Step::record);
  }
}

std::vector<LedgerEntry> LedgerTable::recorded_by(const Commit& commit) {
  if (commit.entries.empty()) return {};
  return read_where(formatted("model_name = {} AND lease_epoch = {} AND commit_sequence = {}",
                              dialect_.text_literal(commit.entries.front().model), commit.lease.epoch,
                              commit.sequence));
}

}  // namespace sluice
