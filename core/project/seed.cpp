#include "core/project/seed.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <sys/stat.h>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/base/files.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr int most_digits = 38;
constexpr int microsecond_digits = 6;

struct TypeNames {
  std::string_view names;
  TypeKind kind;
  std::int64_t length = Column::unlimited;
};

constexpr auto type_names = std::to_array<TypeNames>({
    {"text,varchar,string,char,character,character varying,nvarchar", TypeKind::text},
    {"boolean,bool", TypeKind::boolean},
    {"smallint,int2", TypeKind::integer, 16},
    {"integer,int,int4", TypeKind::integer, 32},
    {"bigint,int8", TypeKind::integer, 64},
    {"decimal,numeric,number", TypeKind::decimal},
    {"real,float4", TypeKind::floating, 32},
    {"double,double precision,float,float8", TypeKind::floating, 64},
    {"date", TypeKind::date},
    {"time", TypeKind::time},
    {"timestamp,datetime,timestamp_ntz,timestamp without time zone", TypeKind::timestamp},
    {"timestamptz,timestamp_tz,timestamp with time zone", TypeKind::timestamp_tz},
});

/// Applies what stands between a type's brackets. False if the type takes no such sizes.
bool apply_sizes(Column& column, std::string_view text) {
  std::vector<std::int64_t> sizes;
  for (const std::string& size : split(text, ',')) sizes.push_back(parse_integer(trim(size)).value_or(-1));
  if (sizes.empty() || sizes.size() > (column.kind == TypeKind::decimal ? 2U : 1U)) return false;
  switch (column.kind) {
    case TypeKind::text: column.length = sizes[0]; return column.length > 0;
    case TypeKind::decimal:
      sizes.resize(2);
      column.length = sizes[0];
      column.scale = static_cast<int>(sizes[1]);
      return sizes[0] > 0 && sizes[0] <= most_digits && sizes[1] >= 0 && sizes[1] <= sizes[0];
    case TypeKind::time:
    case TypeKind::timestamp:
    case TypeKind::timestamp_tz:
      column.scale = static_cast<int>(sizes[0]);
      return sizes[0] >= 0 && sizes[0] <= microsecond_digits;
    default: return false;
  }
}

std::string parse_encoding(std::string_view text) {
  const std::string name = replace_all(replace_all(to_lower(trim(text)), "-", ""), "_", "");
  if (name == "utf8" || name == "utf16") return "unicode";
  // Files that are called Latin-1 are nearly always Windows-1252, which only adds to its printable characters.
  if (name == "windows1252" || name == "cp1252" || name == "latin1" || name == "iso88591") return "windows-1252";
  throw std::invalid_argument{"use utf-8, utf-16, windows-1252 or latin-1, or save the file as UTF-8"};
}

std::string parse_decimal_separator(std::string_view text) {
  if (text != "." && text != ",") throw std::invalid_argument{R"(use "." or ",")"};
  return std::string{text};
}

std::string parse_date_format(std::string_view text) {
  std::string parts;
  for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1)) {
    const char letter = at + 1 < text.size() ? text[at + 1] : '?';
    parts += letter == 'Y' ? 'y' : letter == 'b' || letter == 'B' ? 'm' : letter;
  }
  std::ranges::sort(parts);
  if (parts == "dmy") return std::string{text};
  throw std::invalid_argument{
      R"(it needs %d, one of %m, %b and %B, and one of %Y and %y, as in "%d/%m/%Y"; a time after the date needs no format)"};
}

std::string read_delimiter(const Setting& setting) {
  std::string delimiter = setting.value == "\\t" ? "\t" : setting.value;
  if (delimiter != "\t" && (delimiter.size() != 1 || !std::string_view{",;|:^~!#$%&*/=@ "}.contains(delimiter))) {
    setting.refuse(R"(must be one punctuation mark, such as ";" or "|", or "\t" for a tab)");
  }
  return delimiter;
}

/// Hashing a large file for every command would be slow, so its digest is kept in target/ until the file is touched.
std::string content_digest(const fs::path& directory, const std::string& file) {
  constexpr off_t quick_to_hash = 256 << 10;
  constexpr std::time_t clock_grain = 2;
  struct stat status{};
  if (::stat((directory / file).c_str(), &status) != 0) return "";
  const auto hash = [&] { return digest(read_file(directory / file, file, max_seed_bytes)); };
  if (status.st_size <= quick_to_hash) return hash();

  const std::string stamp =
      formatted("1 {} {} {}.{} ", status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  const fs::path memo = directory / "target/seeds" / digest(file);
  if (std::error_code ignored; fs::exists(memo, ignored)) {
    const std::string known = read_file(memo, memo, max_seed_bytes);
    if (known.starts_with(stamp)) return known.substr(stamp.size());
  }
  std::string fresh = hash();
  try {
    // A file that was written just now could be written again without its time changing.
    if (std::time(nullptr) - status.st_ctim.tv_sec >= clock_grain) replace_file(memo, stamp + fresh);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a read-only project is only slower
  }
  return fresh;
}

/// The ledger stores a hash of this text to notice edits, so changing its form would reload every seed.
std::string essence_of(const fs::path& directory, const Seed& seed) {
  std::set<std::string> facts;
  for (const Option& option : seed.options.entries) facts.insert(formatted("{}={}", option.key, option.value));
  try {
    facts.insert(content_digest(directory, seed.file));
  } catch (const ConfigError&) {  // NOLINT(bugprone-empty-catch): loading it says why, and other models can still run
  }
  return join(facts, "\n", std::identity{});
}

}  // namespace

Column parse_column_type(std::string_view text) {
  const std::string type = to_lower(trim(text));
  const std::size_t bracket = type.ends_with(')') ? type.find('(') : std::string::npos;
  const std::string name{trim(std::string_view{type}.substr(0, bracket))};
  for (const auto& [names, kind, length] : type_names) {
    if (!std::ranges::contains(split(names, ','), name)) continue;
    const bool has_seconds = kind == TypeKind::time || kind == TypeKind::timestamp || kind == TypeKind::timestamp_tz;
    Column column{.kind = kind, .length = length, .scale = has_seconds ? microsecond_digits : 0};
    if (bracket == std::string::npos || apply_sizes(column, type.substr(bracket + 1, type.size() - bracket - 2))) {
      return column;
    }
  }
  throw std::invalid_argument{
      formatted("`{}` is none of text, varchar(N), boolean, smallint, integer, bigint, decimal(P,S) with up to {} "
                "digits, real, double, date, time, timestamp and timestamptz; load it as text, and cast it in a model",
                text, most_digits)};
}

Options read_reading_options(const SettingsReader& keys) {
  Options options;
  const auto add = [&](const std::string& key, const std::optional<std::string>& value) {
    if (value) options.entries.push_back({key, *value});
  };
  if (const Setting* delimiter = keys.find("delimiter")) add("delimiter", read_delimiter(*delimiter));
  add("encoding", keys.parsed("encoding", parse_encoding));
  add("decimal_separator", keys.parsed("decimal_separator", parse_decimal_separator));
  add("date_format", keys.parsed("date_format", parse_date_format));
  if (const auto lines = keys.integer("skip_rows", 0, 10'000)) add("skip_rows", std::to_string(*lines));
  for (const std::string key : {"trim", "quote_columns"}) {
    if (const auto flag = keys.flag(key)) add(key, *flag ? "true" : "false");
  }
  for (const std::string& value : keys.texts("null_values")) add("null_values", value);
  for (const Setting& type : keys.table("column_types").entries()) {
    std::ignore = type.parsed(parse_column_type);
    add("column_types." + type.key, type.text());
  }
  return options;
}

ModelDraft draft_seed(const fs::path& directory, const std::string& file, const std::string& name,
                      const Setting& settings, const DraftContext& context) {
  const NodeKeys keys = read_node_keys(settings, formatted("[seeds.{}]", name),
                                       {"column_types", "delimiter", "quote_columns", "encoding", "decimal_separator",
                                        "date_format", "skip_rows", "trim", "null_values"},
                                       context);
  References references;
  ModelDraft draft = draft_node(name, {file}, keys, context, references);
  if (!draft.enabled) return draft;
  draft.model.materialized = Materialization::table;
  draft.model.seed = {file, read_reading_options(keys)};
  draft.essence = essence_of(directory, *draft.model.seed);
  return draft;
}

}  // namespace sluice
