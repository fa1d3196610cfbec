// Each common type must keep its values exactly, or be refused by name.

#include <bit>
#include <charconv>
#include <cmath>
#include <random>

#include "plugin-api/conformance/fixture.hpp"

namespace sluice::conformance {
namespace {

struct Sample {
  std::string name;
  Column type;
  std::vector<std::string> values;
  /// The ledger, the fence or batching cannot do without it.
  bool required = false;
  /// The warehouse may refuse the values, if its error names their column.
  bool may_be_out_of_range = false;
};

constexpr std::string_view value_column = "sample_value";

std::string repeated(std::string_view piece, int times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

void append_utf8(std::string& text, char32_t code) {
  const int more = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  text += static_cast<char>((more == 0 ? 0 : 0xFF80U >> more) | (code >> (6 * more)));
  for (int i = more; i-- > 0;) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

/// Every character up to U+017F but NUL, then some from every block of 256, with every low byte among them.
std::vector<std::string> unicode_samples() {
  constexpr std::size_t bytes_per_value = 400;
  std::vector<std::string> values(1);
  for (char32_t code = 1; code <= 0x10FFFF; code += code < 0x180 ? 1 : (code < 0x20000 ? 97 : 4099)) {
    if (code >= 0xD800 && code <= 0xDFFF) continue;
    if (values.back().size() > bytes_per_value) values.emplace_back();
    append_utf8(values.back(), code);
  }
  return values;
}

/// The same in every run. Most need all of their digits.
template <class Float, class Bits>
std::vector<std::string> with_random_floats(std::vector<std::string> values) {
  constexpr std::size_t count = 16;
  std::mt19937_64 random{count};  // NOLINT(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp)
  while (values.size() < count) {
    const auto number = std::bit_cast<Float>(static_cast<Bits>(random()));
    if (std::isnormal(number)) values.push_back(formatted("{}", number));
  }
  return values;
}

std::vector<Sample> samples() {
  using enum TypeKind;
  const std::string nines(28, '9');
  return {
      {"boolean", {.kind = boolean}, {"true", "false"}},
      {"16-bit integer", {.kind = integer, .length = 16}, {"-32768", "32767"}},
      {"32-bit integer", {.kind = integer, .length = 32}, {"-2147483648", "0", "2147483647"}, true},
      {"64-bit integer",
       {.kind = integer, .length = 64},
       {"-9223372036854775808", "9007199254740993", "9223372036854775807"},
       true},
      {"decimal(9,2)", {.kind = decimal, .length = 9, .scale = 2}, {"-0.05", "100", "9999999.99"}},
      {"decimal(38,10)",
       {.kind = decimal, .length = 38, .scale = 10},
       {"0.0000000001", nines + ".9999999999", "-" + nines + ".0000000001"}},
      {"32-bit float",
       {.kind = floating, .length = 32},
       with_random_floats<float, std::uint32_t>({"0.15625", "-16777215", "0.1"})},
      {"64-bit float",
       {.kind = floating, .length = 64},
       with_random_floats<double, std::uint64_t>({"0.1", "0.30000000000000004", "-1.5e+300", "2.5e-300"})},
      {"text",
       {.kind = text, .length = 20},
       {"", " padded  ", "Zürich 東京 🙂", repeated("é", 20), "Østfold", "Último 高雄", "NULL"},
       true},
      {"Unicode", {.kind = text, .length = 1000}, unicode_samples()},
      {"long text", {.kind = text}, {repeated("0123456789é", 1000)}},
      {"binary", {.kind = binary, .length = 16}, {"00", "00ff275c7f80000a"}},
      {"date", {.kind = date}, {"0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31"}, true},
      {"time", {.kind = time, .scale = 6}, {"00:00:00", "23:59:59.999999"}},
      // Clocks in North America skip the second of these.
      {"timestamp",
       {.kind = timestamp, .scale = 6},
       {"1969-12-31 23:59:59.999999", "2024-03-10 02:30:00", "9999-12-31 23:59:59.000001"},
       true},
      {"nanosecond timestamp", {.kind = timestamp, .scale = 9}, {"2024-01-31 09:30:00.123456789"}},
      {"zoned timestamp",
       {.kind = timestamp_tz, .scale = 6},
       {"1970-01-01 00:00:01.999999+00:00", "2024-11-03 06:30:00+00:00"}},
      {.name = "zoned timestamp before 1970 and after 2038",
       .type = {.kind = timestamp_tz, .scale = 6},
       .values = {"1969-12-31 23:59:59.999999+00:00", "2400-01-01 00:00:00+00:00"},
       .may_be_out_of_range = true},
  };
}

std::string without_trailing_zeros(std::string number) {
  if (!number.contains('.')) return number;
  number.erase(number.find_last_not_of('0') + 1);
  if (number.ends_with('.')) number.pop_back();
  return number;
}

template <class Float>
std::string shortest(const std::string& text) {
  Float number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? formatted("{}", number) : text;
}

/// One spelling for each value, among those that the ABI allows.
std::string canonical(const Column& type, const std::string& text) {
  switch (type.kind) {
    case TypeKind::decimal:
    case TypeKind::time:
    case TypeKind::timestamp: return without_trailing_zeros(text);
    case TypeKind::floating: return type.length == 32 ? shortest<float>(text) : shortest<double>(text);
    case TypeKind::binary: return to_lower(text);
    case TypeKind::timestamp_tz:
      for (const std::string_view zone : {"+00:00", "+00"}) {
        if (text.ends_with(zone)) return without_trailing_zeros(text.substr(0, text.size() - zone.size())) + "+00";
      }
      return text;
    default: return text;
  }
}

class TypeTrial {
 public:
  TypeTrial(Fixture& fixture, Sample sample) : fixture_{fixture}, sample_{std::move(sample)} {
    sample_.type.name = value_column;
  }

  std::string run() {
    const ScratchTable table = create();
    const Column& stored = table.column(value_column);
    if (sample_.type.kind == TypeKind::boolean && stored.kind != TypeKind::boolean) {
      sample_.values = {"1", "0"};
    } else {
      expect_kind(stored);
    }
    Rows rows;
    for (const std::string& value : sample_.values) rows.push_back({std::to_string(rows.size()), value});
    rows.push_back({std::to_string(rows.size()), std::nullopt});
    try {
      fixture_.insert(table, rows);
    } catch (const Error& error) {
      if (!sample_.may_be_out_of_range || !to_lower(error.what()).contains(value_column)) throw;
      throw CheckEnded{Verdict::refused, error.what()};
    }
    expect_values("written as a literal", table);
    expect_literals_match(table);
    return formatted("as {}{}", stored.type, copy(table));
  }

 private:
  ScratchTable create() {
    try {
      return fixture_.create({integer_column("row_id"), sample_.type});
    } catch (const Error& error) {
      // An error with a statement came from the warehouse: the adapter accepted a type that it should have refused.
      const bool by_name = error.statement.empty() && to_lower(error.what()).contains(value_column);
      if (!by_name || sample_.required) throw;
      throw CheckEnded{Verdict::refused, error.what()};
    }
  }

  void expect_kind(const Column& stored) const {
    const bool whole_decimal =
        sample_.type.kind == TypeKind::integer && stored.kind == TypeKind::decimal && stored.scale == 0;
    expect(stored.kind == sample_.type.kind || whole_decimal,
           formatted("it is created as {}, which is described as another kind of type", stored.type));
  }

  void expect_values(std::string_view how, const ScratchTable& table) {
    const Rows found =
        fixture_.session().fetch(formatted("SELECT {} FROM {} ORDER BY row_id", value_column, table.sql));
    expect_same(formatted("the number of rows {}", how), std::to_string(found.size()),
                std::to_string(sample_.values.size() + 1));
    for (std::size_t i = 0; i < sample_.values.size(); ++i) {
      expect_same(formatted("a value {}", how), canonical(sample_.type, found[i].at(0).value_or("NULL")),
                  canonical(sample_.type, sample_.values[i]));
    }
    expect(!found.back().at(0), formatted("NULL {} came back as a value", how));
  }

  /// A partition is deleted by a value that was fetched, so that value must find its own row.
  void expect_literals_match(const ScratchTable& table) {
    if (sample_.type.kind == TypeKind::text && sample_.type.length == Column::unlimited)
      return;  // Often not comparable.
    Session& session = fixture_.session();
    for (const Row& row : session.fetch(formatted("SELECT row_id, {} FROM {}", value_column, table.sql))) {
      if (!row.at(1)) continue;
      const Select select{.relation = table.relation,
                          .columns = {table.column("row_id").name},
                          .where = {{table.column(value_column), Test::identical, *row[1]}}};
      expect_same(formatted("the row that holds {}", *row[1]), text_of(session.fetch(session.select_sql(select))),
                  row[0].value_or(""));
    }
  }

  /// Sends the rows out as Arrow and in again, as a move between connections does.
  std::string copy(const ScratchTable& table) {
    if (fixture_.subject().capabilities.max_sessions == 1) return "; with one session, Arrow was not tried";
    const ScratchTable copied = create();
    try {
      const std::int64_t rows = fixture_.session().load(
          copied.relation, fixture_.connect().query(formatted("SELECT row_id, {} FROM {}", value_column, table.sql)));
      expect_same("the count that a load reports", std::to_string(rows), std::to_string(sample_.values.size() + 1));
    } catch (const Error& error) {
      if (error.kind != ErrorKind::unsupported) throw;
      return formatted("; {}", error.what());
    }
    expect_values("copied as Arrow", copied);
    return "";
  }

  Fixture& fixture_;
  Sample sample_;
};

}  // namespace

std::vector<Check> type_checks() {
  std::vector<Check> checks;
  for (const Sample& sample : samples()) {
    checks.push_back(
        {"types", sample.name, [sample](Fixture& fixture) { fixture.remark = TypeTrial{fixture, sample}.run(); }});
  }
  return checks;
}

}  // namespace sluice::conformance
