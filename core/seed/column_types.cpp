// The SQL here uses the macros of values.sql. In it, `raw` is a field, and `v` is the same without surrounding blanks.

#include "core/seed/column_types.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/base/embedded_file.hpp"
#include "core/project/seed.hpp"

namespace sluice {
namespace {

constexpr auto scripts = std::to_array<EmbeddedFile>({
#include "seed_scripts.inc"
});

constexpr int most_digits = 38;
constexpr int digits_in_64_bits = 18;

/// The type that keeps every digit, if there is one. Few widths are used, so that a new row rarely changes it.
std::optional<Column> type_for_digits(std::int64_t whole_digits, std::int64_t scale, bool decimal) {
  const std::int64_t digits = whole_digits + scale;
  if (digits > most_digits) return std::nullopt;
  if (!decimal && scale == 0 && digits <= digits_in_64_bits) return Column{.kind = TypeKind::integer, .length = 64};
  return Column{.kind = TypeKind::decimal,
                .length = digits <= digits_in_64_bits ? digits_in_64_bits : most_digits,
                .scale = static_cast<int>(scale)};
}

/// A type, and the SQL that gives a field's value in it, or NULL if the field does not fit exactly.
struct Conversion {
  Column type{.kind = TypeKind::text};
  std::string value = "raw";
};

Conversion cast_if(const std::string& fits, const std::string& text, const Column& type) {
  const std::string name = [&]() -> std::string {
    switch (type.kind) {
      case TypeKind::integer: return formatted("INT{}", type.length);
      case TypeKind::decimal: return formatted("DECIMAL({},{})", type.length, type.scale);
      case TypeKind::floating: return type.length == 32 ? "REAL" : "DOUBLE";
      case TypeKind::time: return "TIME";
      case TypeKind::timestamp: return "TIMESTAMP";
      case TypeKind::timestamp_tz: return "TIMESTAMPTZ";
      default: return "DATE";
    }
  }();
  return {type, formatted("CASE WHEN {} THEN TRY_CAST({} AS {}) END", fits, text, name)};
}

Conversion as_number(const Column& type, char point) {
  const std::string number = formatted("sql_number(v, '{}')", point);
  const std::string fits = type.kind == TypeKind::floating
                               ? formatted("fits_{}({})", type.length == 32 ? "real" : "double", number)
                               : formatted("needed_scale({}) <= {}", number, type.scale);
  Conversion finite = cast_if(formatted("is_declared_number(v, '{}') AND {}", point, fits), number, type);
  if (type.kind != TypeKind::floating) return finite;
  const Conversion other = cast_if("regexp_full_match(lower(v), 'nan|-?inf(inity)?')", "v", type);
  return {type, formatted("coalesce({}, {})", finite.value, other.value)};
}

/// `date` is SQL for the field's date. `in_utc` lets a time with no offset stand for an instant.
Conversion as_time(const Column& type, const std::string& date, bool in_utc) {
  if (type.kind == TypeKind::date) return cast_if("is_midnight(v)", date, type);
  const std::string_view offset = in_utc ? "offset_pattern() || '?'" : "offset_pattern()";
  const std::string fits =
      formatted("fits_time(v, {}, {})", type.kind == TypeKind::timestamp_tz ? offset : "''", type.scale);
  if (type.kind == TypeKind::time) return cast_if(fits + " AND v = time_text(v)", "clock_time(v)", type);
  return cast_if(fits, date + " || ' ' || replace(clock_time(v), ' ', '')", type);
}

/// How many of a column's values have each form: a row of seed_counts.
struct Counts {
  std::int64_t values = 0;
  std::int64_t with_point = 0;  ///< Numbers, if the point marks decimals.
  std::int64_t with_comma = 0;  ///< Numbers, if the comma does.
  std::int64_t booleans = 0;
  std::int64_t like_dates = 0;
  std::int64_t sql_numbers = 0;  ///< Spelled as in SQL.
  std::int64_t sql_times = 0;
  std::int64_t with_colon = 0;
  std::int64_t whole_digits = 0;  ///< The most characters before a point.
  std::int64_t scale = 0;         ///< The most after it.
};

struct Example {
  int line = 0;
  std::string value;
};

/// Asks DuckDB about one column's values.
struct ColumnTyper {
  Session& duckdb;
  const Seed& seed;
  const std::vector<std::string>& sampled_files;
  const std::vector<int>& lines;
  std::string name;
  std::size_t position = 0;
  std::string declared;  ///< Its entry in column_types, if it has one.
  Counts counts;
  bool commas_likely = false;    ///< The file seems to use decimal commas, so even 1.234 is ambiguous.
  bool file_has_commas = false;  ///< Between its fields, so a comma in a field may as well separate a list.
  std::string warning;

  [[nodiscard]] bool shows_decimal_commas() const {
    if (!declared.empty() && parse_column_type(declared).kind == TypeKind::text) return false;
    return counts.sql_numbers < counts.values && counts.with_comma == counts.values &&
           first_where("contains(v, ',') AND NOT is_number(v, '.')");
  }

  Conversion infer() {
    if (counts.values == 0) return {};
    if (counts.booleans == counts.values) return {{.kind = TypeKind::boolean}, "as_boolean(v)"};
    if (const auto type = type_if_spelled_as_sql()) return as_spelled_in_sql(*type);
    if (auto time = infer_time()) return *time;
    return infer_number().value_or(Conversion{});
  }

  [[nodiscard]] Conversion use_declared(bool in_utc) const {
    Conversion conversion = convert_to(parse_column_type(declared), in_utc);
    const bool is_text = conversion.type.kind == TypeKind::text;
    if (const auto misfit = first_where(conversion.value + " IS NULL", is_text ? "raw" : "v")) {
      throw problem(*misfit,
                    formatted("which {} cannot hold exactly; correct the value, or change column_types", declared));
    }
    return conversion;
  }

 private:
  [[nodiscard]] Rows select(const std::string& values, const std::string& rest) const {
    return duckdb.fetch(
        formatted("SELECT {} FROM (SELECT line, raw, nullif(trim(raw), '') AS v FROM seed_cells WHERE col = {}) {}",
                  values, position, rest));
  }

  [[nodiscard]] std::optional<Example> first_where(const std::string& condition, std::string_view value = "v",
                                                   std::string_view order = "line") const {
    const Rows rows = select(formatted("line, if(length({0}) > 60, left({0}, 60) || '...', {0})", value),
                             formatted("WHERE {} IS NOT NULL AND ({}) ORDER BY {} LIMIT 1", value, condition, order));
    if (rows.empty()) return std::nullopt;
    return Example{static_cast<int>(to_integer(rows[0][0])), rows[0][1].value_or("")};
  }

  [[nodiscard]] Location place_of(const Example& example) const {
    if (sampled_files.empty()) return {seed.file, lines.at(static_cast<std::size_t>(example.line))};
    return {sampled_files.at(static_cast<std::size_t>(example.line))};
  }

  [[nodiscard]] std::string elsewhere(const Example& example) const {
    return sampled_files.empty() ? formatted("line {}", place_of(example).line) : place_of(example).file;
  }

  /// One bad file among good ones must not turn a column into text.
  void check_is_in_most_files(const std::string& condition, const std::string& why) const {
    if (sampled_files.empty()) return;
    const std::string share = formatted("2 * count(DISTINCT line) FILTER ({}) > count(DISTINCT line)", condition);
    if (select(share, "WHERE v IS NOT NULL").at(0).at(0) == "true") return;
    throw problem(first_where(condition).value(), why + "; correct the value, or set column_types or null_values");
  }

  /// Beyond a sample, a value may be spelled in any way.
  [[nodiscard]] Conversion as_spelled_in_sql(const Column& type) const {
    if (sampled_files.empty()) return cast_if("true", "v", type);
    const bool is_time = type.kind == TypeKind::date || type.kind == TypeKind::timestamp;
    const std::string_view clock = type.kind == TypeKind::date ? "" : R"(([T ]([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?)?)";
    const std::string pattern = is_time ? formatted(R"([1-9]\d{{3}}-\d\d-\d\d{})", clock)
                                        : formatted(R"(-?(0|[1-9]\d*)(\.\d{{0,{}}}0*)?)", type.scale);
    const std::string otherwise =
        is_time ? as_time(type, "unambiguous_date(v)", false).value
                : formatted("CASE WHEN regexp_matches(v, '[eE][-+]') THEN {} END", as_number(type, '.').value);
    return {type, formatted("coalesce({}, {})",
                            cast_if(formatted("regexp_full_match(v, '{}')", pattern), "v", type).value, otherwise)};
  }

  [[nodiscard]] ConfigError problem(const Example& example, std::string_view why) const {
    return {place_of(example), formatted("column `{}` has `{}`, {}", name, example.value, why)};
  }

  std::nullopt_t stay_text(const Example& example, const std::string& why) {
    warning = problem(example, why + ", so the column is loaded as text; see column_types and null_values").what();
    return std::nullopt;
  }

  [[nodiscard]] Conversion convert_to(const Column& type, bool in_utc) const {
    if (type.kind == TypeKind::boolean) return {type, "as_boolean(v)"};
    if (type.kind == TypeKind::text) {
      return {type,
              type.length == Column::unlimited ? "raw" : formatted("if(length(raw) <= {}, raw, NULL)", type.length)};
    }
    if (type.kind != TypeKind::integer && type.kind != TypeKind::decimal && type.kind != TypeKind::floating) {
      return as_time(type, date_sql(), in_utc);
    }
    const char point = decimal_separator("is_declared_number");
    const Column widest{.kind = TypeKind::decimal, .length = most_digits};
    return as_number_with(type.length == Column::unlimited ? exact_type(point, true).value_or(widest) : type, point);
  }

  /// Another file's decimals do not show whether this one's 1.234 has any.
  [[nodiscard]] Conversion as_number_with(const Column& type, char point) const {
    Conversion conversion = as_number(type, point);
    if (sampled_files.empty() || seed.options.find("decimal_separator")) return conversion;
    return {type, formatted("CASE WHEN NOT (contains(v, '{0}') AND is_number(v, '{0}')) THEN {1} END",
                            point == '.' ? ',' : '.', conversion.value)};
  }

  /// `is_number` names the macro that says what counts as one.
  [[nodiscard]] char decimal_separator(std::string_view is_number) const {
    if (const auto given = seed.options.find("decimal_separator")) return given->front();
    const auto only_point = first_where(formatted("{0}(v, '.') AND NOT {0}(v, ',')", is_number));
    const auto only_comma = first_where(formatted("{0}(v, ',') AND NOT {0}(v, '.')", is_number));
    if (only_point && only_comma) {
      throw problem(*only_comma, formatted("but {} has `{}`; write all numbers one way, or set column_types to text",
                                           elsewhere(*only_point), only_point->value));
    }
    if (only_point || only_comma) return only_point ? '.' : ',';
    if (const auto doubt =
            first_where(formatted("{}(v, '.') AND regexp_matches(v, '[{}]')", is_number, commas_likely ? ".," : ","))) {
      throw problem(*doubt, R"(which could have decimals or thousands; set decimal_separator = "." or ",")");
    }
    return '.';
  }

  [[nodiscard]] std::optional<Column> exact_type(char point, bool decimal) const {
    const Row most = select(formatted("coalesce(max(whole_digits({0})), 0), coalesce(max(written_scale({0})), 0)",
                                      formatted("sql_number(v, '{}')", point)),
                            formatted("WHERE is_declared_number(v, '{}')", point))
                         .at(0);
    return type_for_digits(to_integer(most[0]), to_integer(most[1]), decimal);
  }

  /// Most columns are already spelled as in SQL, and then a cast is many times faster than respelling each value.
  [[nodiscard]] std::optional<Column> type_if_spelled_as_sql() const {
    if (seed.options.find("date_format")) return std::nullopt;
    if (counts.sql_times == counts.values) return parse_column_type(counts.with_colon > 0 ? "timestamp" : "date");
    const bool point_is_certain = seed.options.text("decimal_separator", commas_likely ? "," : ".") == ".";
    if (counts.sql_numbers < counts.values || (counts.scale > 0 && !point_is_certain)) return std::nullopt;
    return type_for_digits(counts.whole_digits, counts.scale, false);
  }

  std::optional<Conversion> infer_number() {
    if (2 * (counts.with_point + counts.with_comma) < counts.values) {
      if (first_where("NOT has_unit(v)")) return std::nullopt;
      return stay_text(first_where("true").value(), "which is a number with a unit");
    }
    if (first_where(R"(regexp_full_match(v, '[0+]\d+'))")) return std::nullopt;
    const std::string is_word = "NOT is_number(v, '.') AND NOT is_number(v, ',')";
    if (const auto word = first_where(is_word)) {
      if (2 * std::max(counts.with_point, counts.with_comma) < counts.values) return std::nullopt;
      check_is_in_most_files(is_word, "which is not a number");
      return stay_text(*word, "which is not a plain number");
    }
    const char point = decimal_separator("is_number");
    if (const auto other = first_where(formatted("NOT is_number(v, '{}')", point))) {
      return stay_text(*other, "which does not follow decimal_separator");
    }
    if (point == ',' && file_has_commas && !seed.options.find("decimal_separator") &&
        !first_where(R"(regexp_matches(v, '\d\.\d{3},'))")) {
      if (const auto doubt = first_where("contains(v, ',')")) {
        throw problem(*doubt,
                      R"(which could be a list or a number; set column_types to text, or decimal_separator = ",")");
      }
    }
    if (!seed.options.find("decimal_separator") && !first_where(formatted("contains(v, '{}')", point))) {
      if (const auto code = first_where("regexp_matches(v, '[. ]')")) return stay_text(*code, "which may be a code");
    }
    if (const auto type = exact_type(point, false)) return as_number_with(*type, point);
    return stay_text(first_where("true", "v", "length(v) DESC, line").value(),
                     formatted("and its numbers need over {} digits", most_digits));
  }

  /// SQL for a field's date, once the column has shown whether the day or the month comes first.
  [[nodiscard]] std::string date_sql() const {
    if (const auto format = seed.options.find("date_format")) {
      return formatted("coalesce(date_in_format(v, {}), unambiguous_date(v))", quoted_text(*format));
    }
    if (counts.values > 0 && !first_where(R"(NOT regexp_full_match(date_text(v), '\d\d?/\d\d?/\d\d'))")) {
      throw problem(first_where("true").value(),
                    R"(whose year has two digits; set date_format, as in "%d/%m/%y", or set column_types to text)");
    }
    if (!first_where("has_year_last(v)")) return "unambiguous_date(v)";
    const auto only_day = first_where("day_first(v) IS NOT NULL AND month_first(v) IS NULL");
    const auto only_month = first_where("day_first(v) IS NULL AND month_first(v) IS NOT NULL");
    if (only_day && only_month) {
      throw problem(*only_month, formatted("with the month first, but {} has `{}`; write all dates one way",
                                           elsewhere(*only_day), only_day->value));
    }
    if (const auto doubt = only_day || only_month ? std::nullopt : first_where("day_first(v) <> month_first(v)")) {
      const char mark = doubt->value[doubt->value.find_first_of("-/.")];
      throw problem(
          *doubt,
          formatted(
              R"(which could have the day or the month first; set date_format = "%d{0}%m{0}%Y" or "%m{0}%d{0}%Y")",
              mark));
    }
    return formatted("coalesce({}_first(v), unambiguous_date(v))", only_month ? "month" : "day");
  }

  std::optional<Conversion> infer_time() {
    const bool is_like_dates = 2 * counts.like_dates >= counts.values && counts.with_point < counts.values;
    if (!is_like_dates && !seed.options.find("date_format")) return std::nullopt;
    const std::string date = date_sql();
    const Row found = select(formatted("count({}), CASE WHEN bool_or(has_offset(v)) THEN 'timestamptz' "
                                       "WHEN bool_or(time_text(v) <> '') THEN 'timestamp' ELSE 'date' END",
                                       date),
                             "")
                          .at(0);
    if (2 * to_integer(found[0]) < counts.values) return std::nullopt;
    const std::string type = found[1].value_or("");
    Conversion conversion = as_time(parse_column_type(type), date, false);
    const auto misfit = first_where(conversion.value + " IS NULL");
    if (misfit) check_is_in_most_files(conversion.value + " IS NULL", "which is not a " + type);
    return misfit ? stay_text(*misfit, "which is not a " + type) : std::optional{std::move(conversion)};
  }
};

std::vector<ColumnTyper> make_typers(Session& duckdb, const SeedFile& file, const Seed& seed) {
  std::vector<ColumnTyper> typers;
  typers.reserve(file.columns.size());
  for (const std::string& name : file.columns)
    typers.push_back({duckdb, seed, file.sampled_files, file.lines, name, typers.size() + 1});
  for (const Option& entry : seed.options.table("column_types").entries) {
    const auto found = std::ranges::find_if(
        typers, [&](const ColumnTyper& typer) { return equals_ignoring_case(typer.name, entry.key); });
    if (found == typers.end()) {
      throw ConfigError{{seed.file},
                        formatted("column_types names `{}`, which is not one of its columns{}", entry.key,
                                  did_you_mean(entry.key, file.columns))};
    }
    found->declared = entry.value;
  }
  duckdb.execute(std::string{scripts.front().content});
  for (const Row& row : duckdb.fetch("FROM seed_counts")) {
    const auto at = [&](std::size_t index) { return to_integer(row[index]); };
    typers.at(static_cast<std::size_t>(at(0) - 1)).counts = {at(1), at(2), at(3), at(4), at(5),
                                                             at(6), at(7), at(8), at(9), at(10)};
  }
  return typers;
}

}  // namespace

TypedSeed type_columns(Session& duckdb, const SeedFile& file, const Seed& seed, const Zone& zone) {
  std::vector<ColumnTyper> typers = make_typers(duckdb, file, seed);
  // Spreadsheets separate fields with semicolons in the locales that use a decimal comma.
  const bool commas_likely = file.delimiter == ';' || std::ranges::any_of(typers, &ColumnTyper::shows_decimal_commas);
  TypedSeed typed{.warnings = file.warnings};
  std::vector<std::string> values;
  for (ColumnTyper& typer : typers) {
    typer.commas_likely = commas_likely;
    typer.file_has_commas = file.delimiter == ',';
    auto [type, value] = typer.declared.empty() ? typer.infer() : typer.use_declared(zone.name() == "UTC");
    if (!typer.warning.empty()) typed.warnings.push_back(typer.warning);
    type.name =
        seed.options.flag("quote_columns") || typer.name.starts_with('"') ? quoted_name(typer.name) : typer.name;
    typed.columns.push_back(type);
    typed.conversions.push_back(value);
    // A list's lambda is DuckDB's way to give a value a name.
    values.push_back(type.kind == TypeKind::text
                         ? formatted("fields[{}]", typer.position)
                         : formatted("list_transform([nullif(trim(fields[{0}]), '')], lambda v: {1})[1] AS t{0}",
                                     typer.position, value));
  }
  typed.query = formatted("SELECT {} FROM seed_text ORDER BY line, is_empty", join(values, ", "));
  return typed;
}

}  // namespace sluice
