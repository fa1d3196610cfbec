#include "core/report/detail_report.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/base/secrets.hpp"
#include "core/base/wording.hpp"

namespace sluice {
namespace {

constexpr auto difference_names = std::to_array<std::string_view>({"added", "removed", "changed"});
constexpr std::size_t widest_value = 40;
constexpr std::size_t columns_in_example = 12;

std::string value_text(const Cell& cell) {
  if (!cell) return "NULL";
  // Masked first, because part of a secret would not be recognised.
  std::string masked = scrub(*cell);
  std::ranges::replace_if(masked, [](unsigned char c) { return c < ' '; }, ' ');
  const std::string_view start = cut_to_width(masked, widest_value);
  return quoted_text(start) + (start.size() < masked.size() ? "..." : "");
}

/// A changed row shows only its key and the columns that differ.
std::string example_text(const Details& details, const Details::Example& example) {
  const auto& [before, after] = example;
  std::vector<std::string> parts;
  for (std::size_t at = 0; at < details.columns.size(); ++at) {
    const std::string& name = details.columns[at];
    if (before.empty() || after.empty() || std::ranges::contains(details.key, at)) {
      parts.push_back(formatted("{}={}", name, value_text((before.empty() ? after : before)[at])));
    } else if (before[at] != after[at]) {
      parts.push_back(formatted("{}: {} -> {}", name, value_text(before[at]), value_text(after[at])));
    }
  }
  return join(parts | std::views::take(columns_in_example), ", ", std::identity{}) +
         (parts.size() > columns_in_example ? ", ..." : "");
}

}  // namespace

std::string details_text(const Details& details) {
  std::string text;
  for (const auto& [name, rows, examples] : std::views::zip(difference_names, details.rows, details.examples)) {
    if (rows == 0) continue;
    text += formatted("  {} would be {}", counted(rows, "row"), name);
    if (name == difference_names[Details::changed]) {
      text += ": " + join(details.changed_by_column, ", ", [&](const auto& column) {
                return formatted("{} in {}", details.columns[column.first], with_commas(column.second));
              });
    }
    text += "\n";
    for (const Details::Example& example : examples) text += formatted("    {}\n", example_text(details, example));
  }
  if (details.key.empty() && details.rows[Details::added] > 0 && details.rows[Details::removed] > 0) {
    text += "  note: with a unique_key, rows that change are paired, and counted by column\n";
  }
  return text;
}

void write_details(JsonWriter& json, const Details& details) {
  const auto write_row = [&](JsonWriter& out, std::string_view name, const Row& row) {
    if (row.empty()) return;
    out.key(name).object([&] {
      for (const auto& [column, cell] : std::views::zip(details.columns, row)) out.field(column, cell);
    });
  };
  for (const auto& [name, rows] : std::views::zip(difference_names, details.rows)) json.field(name, rows);
  json.key("changed_by_column").object([&] {
    for (const auto& [column, rows] : details.changed_by_column) json.field(details.columns[column], rows);
  });
  json.objects(
      "examples", details.examples | std::views::join,
      [&](JsonWriter& out, const Details::Example& example) {
        write_row(out, "before", example.before);
        write_row(out, "after", example.after);
      },
      JsonWriter::Layout::one_line);
}

}  // namespace sluice
