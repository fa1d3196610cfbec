// --usage-dir: CSV and Parquet files, as Snowflake exports them and as spreadsheets save them again.

#include <algorithm>
#include <fstream>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/advisor/usage/facts.hpp"
#include "core/base/config_error.hpp"
#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/csv/header.hpp"

namespace sluice::advisor {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t lines_sampled = 200;
constexpr std::size_t bytes_sampled = std::size_t{256} << 10U;
constexpr std::size_t max_converted_bytes = std::size_t{512} << 20U;
constexpr std::size_t max_files = 10'000;

bool is_parquet(const fs::path& file) { return to_lower(file.filename().string()).ends_with(".parquet"); }
bool is_gzip(const fs::path& file) { return to_lower(file.filename().string()).ends_with(".gz"); }

bool is_data_file(const fs::path& file) {
  const std::string name = to_lower(file.filename().string());
  const auto ends = [&](std::string_view extension) { return name.ends_with(extension); };
  return !name.starts_with('.') &&
         std::ranges::any_of(std::array{".csv", ".csv.gz", ".tsv", ".tsv.gz", ".parquet"}, ends);
}

/// COPY INTO numbers its files: query_history_0_1_0.csv.gz.
std::string view_of(const fs::path& file) {
  const std::string name = to_lower(file.filename().string());
  const std::string stem = name.substr(0, name.find('.'));
  return stem.substr(0, stem.find_last_not_of("0123456789_-") + 1);
}

std::vector<fs::path> listing(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code problem;
  for (fs::directory_iterator at{folder, problem}; !problem && at != fs::directory_iterator{}; at.increment(problem)) {
    entries.push_back(at->path());
    if (entries.size() > max_files)
      throw ConfigError{{folder}, formatted("holds over {} files; export larger ones", max_files)};
  }
  if (problem) throw ConfigError{{folder}, "cannot be read: " + problem.message()};
  std::ranges::sort(entries);
  return entries;
}

/// The files named after the view, and those in a folder named after it.
std::vector<fs::path> files_of(const UsageView& view, const std::vector<fs::path>& entries) {
  std::vector<fs::path> files;
  for (const fs::path& entry : entries) {
    if (view_of(entry) != view.name) continue;
    if (fs::is_directory(entry)) {
      std::ranges::copy_if(listing(entry), std::back_inserter(files), is_data_file);
    } else if (is_data_file(entry)) {
      files.push_back(entry);
    } else if (to_lower(entry.extension().string()).starts_with(".xls")) {
      throw ConfigError{{entry}, "is a workbook; save it as CSV, or use the file as Snowflake exported it"};
    }
  }
  return files;
}

std::string first_bytes(const fs::path& file) {
  std::ifstream stream{file, std::ios::binary};
  if (!stream) throw ConfigError{{file}, "cannot be read; check its permissions"};
  std::string bytes(bytes_sampled, '\0');
  stream.read(bytes.data(), std::ssize(bytes));
  bytes.resize(static_cast<std::size_t>(stream.gcount()));
  return bytes;
}

std::string first_lines_of_gzip(Store& store, const fs::path& file) {
  const std::string lines = csv::read_csv_sql(
      sql_path(file), '\x1f', 1,
      "header = false, quote = '', escape = '', strict_mode = false, parallel = false, compression = 'gzip'");
  return store.value(
      formatted("SELECT string_agg(coalesce(c0, ''), chr(10)) FROM (FROM {} LIMIT {})", lines, lines_sampled));
}

csv::Header header_of(const UsageView& view, const std::string& shown_as, std::string sample) {
  // Column names are ASCII. The rest may be a byte order mark, a no-break space, or a character that was cut in two.
  sample = replace_all(sample, "\r\n", "\n");
  std::ranges::replace_if(sample, [](unsigned char c) { return c >= 0x80 || c == 0; }, ' ');
  const std::vector<std::string> names = view.field_names();
  if (auto header = csv::find_header_with({sample, shown_as}, names)) return std::move(*header);
  throw ConfigError{
      {shown_as},
      formatted("has no header row with a column of {}, such as {}; export it with column names (HEADER = TRUE)",
                to_upper(view.name), to_upper(names.front()))};
}

/// By default COPY INTO quotes nothing, and puts a backslash before each separator and line end in a value.
bool uses_backslashes(std::string_view sample, char separator) {
  const auto has = [&](std::string_view before, std::string_view after) {
    return sample.contains(formatted("{}{}{}", before, separator, after));
  };
  const std::string unescaped = replace_all(sample, formatted("\\{}", separator), "");
  const bool quotes = unescaped.contains(formatted("{}\"", separator)) || sample.starts_with('"');
  return !quotes && (has("\\", "") || sample.contains("\\\n"));
}

UsageRows csv_extract(const UsageView& view, const fs::path& file, const std::string& shown_as,
                      const std::string& sample) {
  const csv::Header header = header_of(view, shown_as, sample);
  const bool backslashes = uses_backslashes(sample, header.delimiter);
  UsageRows extract{.shown_as = shown_as, .semicolons = header.delimiter == ';'};
  std::vector<std::string> values;
  for (const auto [index, name] : std::views::enumerate(header.names)) {
    if (!std::ranges::contains(view.field_names(), to_lower(name))) continue;
    if (find_column(extract.columns, name) != nullptr) {
      throw ConfigError{{shown_as}, formatted("has two columns called {}; remove one", name)};
    }
    extract.columns.push_back({name, "VARCHAR", TypeKind::text});
    // DuckDB removes escapes before it looks for nulls, which leaves N of \N.
    const std::string value =
        backslashes ? formatted(R"(nullif(nullif(c{}, '\N'), 'N'))", index) : formatted("c{}", index);
    values.push_back(formatted("{} AS {}", value, quoted_name(name)));
  }
  const std::string options =
      formatted("header = true, skip = {}, compression = '{}', {}", header.line - 1, is_gzip(file) ? "gzip" : "none",
                backslashes ? R"(quote = '', escape = '\', strict_mode = false)"
                            : R"(quote = '"', escape = '"', nullstr = ['', '\N', '\\N'])");
  extract.from = formatted("(SELECT {} FROM {})", join(values, ", "),
                           csv::read_csv_sql(sql_path(file), header.delimiter, header.names.size(), options));
  return extract;
}

/// Files that have been through a spreadsheet or an editor are small enough to tidy in memory.
bool needs_tidying(const fs::path& file, std::string_view sample) {
  constexpr std::uintmax_t small = std::uintmax_t{16} << 20U;
  const bool is_utf16 = sample.starts_with("\xFF\xFE") || sample.starts_with("\xFE\xFF");
  return !is_gzip(file) && (is_utf16 || fs::file_size(file) <= small);
}

/// A copy in UTF-8, with one kind of line end, and with nothing on the lines that look empty.
fs::path tidied(const fs::path& file, const fs::path& scratch) {
  const auto emptied = [](const std::string& line) { return trim(line).empty() ? std::string{} : line; };
  fs::path copy = scratch / (digest(file.string()) + ".csv");
  const std::string text = join(split(read_text_file(file, file, max_converted_bytes), '\n'), "\n", emptied);
  if (!(std::ofstream{copy, std::ios::binary} << text).flush()) {
    throw Error{ErrorKind::fatal, formatted("cannot write {}; free some space, or set TMPDIR", copy.string())};
  }
  return copy;
}

/// Empty for a file with nothing in it.
std::optional<UsageRows> extract_of(Store& store, const UsageView& view, const fs::path& file,
                                    const fs::path& scratch) {
  std::string sample = first_bytes(file);
  if (sample.empty()) return std::nullopt;
  try {
    if (is_parquet(file)) {
      const std::string from = formatted("read_parquet({})", sql_path(file));
      return UsageRows{file, from, store.session().describe_query("FROM " + from)};
    }
    if (is_gzip(file)) sample = first_lines_of_gzip(store, file);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    throw ConfigError{{file}, formatted("cannot be read; export it again ({})", message.substr(0, message.find('\n')))};
  }
  const fs::path readable = needs_tidying(file, sample) ? tidied(file, scratch) : file;
  if (readable != file) sample = first_bytes(readable);
  if (trim(replace_all(sample, "\xEF\xBB\xBF", "")).empty()) return std::nullopt;
  return csv_extract(view, readable, file, sample);
}

std::string signature_of(const std::vector<fs::path>& files) {
  return digest(join(files, "\n", [](const fs::path& file) {
    std::error_code reported_when_read;
    return formatted("{} {} {}", fs::absolute(file).string(), fs::file_size(file, reported_when_read),
                     fs::last_write_time(file, reported_when_read).time_since_epoch().count());
  }));
}

void load_view(Facts& facts, const UsageView& view, const std::vector<fs::path>& files, const fs::path& scratch) {
  const std::string signature = facts.signature(view, signature_of(files));
  if (const Record* stored = facts.stored(view); stored != nullptr && stored->text("signature") == signature) {
    return facts.keep(view);
  }
  std::vector<UsageRows> extracts;
  for (const fs::path& file : files) {
    if (auto extract = extract_of(facts.store(), view, file, scratch)) extracts.push_back(std::move(*extract));
  }
  extracts.empty() ? facts.report_missing(view, "is an empty file") : facts.load(view, extracts, signature);
}

}  // namespace

void load_usage_files(Facts& facts, const fs::path& folder, const fs::path& scratch) {
  const std::vector<fs::path> entries = listing(folder);
  bool found_any = false;
  for (const UsageView& view : usage_views()) {
    const std::vector<fs::path> files = files_of(view, entries);
    found_any = found_any || !files.empty();
    if (!facts.wants(view)) continue;
    if (!files.empty()) {
      load_view(facts, view, files, scratch);
    } else if (!view.is_probe()) {
      facts.report_missing(view, formatted("is missing (no {0}.csv or {0}.parquet)", view.name));
    }
  }
  if (found_any) return;
  throw ConfigError{{folder},
                    "has no usage files; name each after its view, as in query_history.csv or query_history.parquet"};
}

}  // namespace sluice::advisor
