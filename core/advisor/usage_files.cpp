// --usage-dir: CSV and Parquet files, as Snowflake exports them and as spreadsheets save them again.

#include <algorithm>
#include <fstream>

#include <sluice/sdk/text.hpp>

#include "core/advisor/facts.hpp"
#include "core/base/config_error.hpp"
#include "core/base/digest.hpp"
#include "core/base/files.hpp"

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
  const Rows lines = store.session().fetch(
      formatted("FROM read_csv({}, columns = {{line: 'VARCHAR'}}, auto_detect = false, header = false, delim = '\x1f', "
                "quote = '', "
                "escape = '', strict_mode = false, parallel = false, compression = 'gzip') LIMIT {}",
                sql_path(file), lines_sampled));
  return join(lines, "\n", [](const Row& line) { return line.at(0).value_or(""); });
}

struct Header {
  std::size_t line = 0;
  char separator = ',';
  std::vector<std::string> names;
  std::ptrdiff_t known = 0;
};

std::vector<std::string> column_names(std::string_view line, char separator) {
  std::vector<std::string> names;
  for (const std::string& cell : split(replace_all(line, "\xEF\xBB\xBF", ""), separator)) {
    std::string name{trim(replace_all(replace_all(cell, "\"", ""), "\xC2\xA0", " "))};
    names.push_back(replace_all(name, " ", "_"));
  }
  return names;
}

/// The line and the separator that give the most of the view's columns. A title may come first.
Header find_header(const UsageView& view, const std::vector<std::string>& lines) {
  constexpr std::size_t most_title_lines = 20;
  const std::vector<UsageView::Field> fields = view.fields();
  Header best;
  for (std::size_t line = 0; line < std::min(lines.size(), most_title_lines); ++line) {
    for (const char separator : {',', ';', '\t', '|'}) {
      Header header{line, separator, column_names(lines[line], separator)};
      header.known = std::ranges::count_if(fields, [&](const UsageView::Field& field) {
        return std::ranges::contains(header.names, field.name, to_lower);
      });
      if (header.known > best.known) best = std::move(header);
    }
  }
  return best;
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

Extract csv_extract(const UsageView& view, const fs::path& file, const std::string& shown_as,
                    const std::string& sample) {
  const std::vector<std::string> lines = split(sample, '\n');
  const Header header = find_header(view, lines);
  if (header.known == 0) {
    throw ConfigError{{shown_as},
                      formatted("has no header row with a column of {0}, such as {1}; export it with column "
                                "names (HEADER = TRUE)",
                                to_upper(view.name), to_upper(view.fields().front().name))};
  }
  Extract extract{.shown_as = shown_as, .semicolons = header.separator == ';'};
  const std::vector<UsageView::Field> fields = view.fields();
  for (const std::string& name : header.names) {
    const bool is_used = std::ranges::contains(fields, to_lower(name), &UsageView::Field::name);
    if (is_used && find_column(extract.columns, name) != nullptr) {
      throw ConfigError{{shown_as}, formatted("has two columns called {}; remove one", name)};
    }
    extract.columns.push_back(
        {is_used ? name : formatted("unused_{}", extract.columns.size()), "VARCHAR", TypeKind::text});
  }
  const bool backslashes = uses_backslashes(sample, header.separator);
  const auto as_text = [](const Column& column) { return quoted_text(column.name) + ": 'VARCHAR'"; };
  extract.from = formatted(
      "read_csv({}, columns = {{{}}}, auto_detect = false, header = true, skip = {}, delim = '{}', {}, "
      "max_line_size = 4000000, buffer_size = 8000000, compression = '{}')",
      sql_path(file), join(extract.columns, ", ", as_text), header.line, header.separator,
      backslashes ? R"(quote = '', escape = '\', strict_mode = false)"
                  : R"(quote = '"', escape = '"', nullstr = ['', '\N', '\\N'])",
      is_gzip(file) ? "gzip" : "none");
  // DuckDB removes escapes before it looks for nulls, which leaves N of \N.
  if (backslashes) extract.from = formatted(R"((SELECT nullif(nullif(COLUMNS(*), '\N'), 'N') FROM {}))", extract.from);
  return extract;
}

/// Files that have been through a spreadsheet or an editor are small enough to tidy in memory.
bool needs_tidying(const fs::path& file, std::string_view sample) {
  constexpr std::uintmax_t small = std::uintmax_t{16} << 20U;
  const bool is_utf16 = sample.starts_with("\xFF\xFE") || sample.starts_with("\xFE\xFF");
  return !is_gzip(file) && (is_utf16 || !sample.contains('\n') || fs::file_size(file) <= small);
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
std::optional<Extract> extract_of(Store& store, const UsageView& view, const fs::path& file, const fs::path& scratch) {
  std::string sample = first_bytes(file);
  if (sample.empty()) return std::nullopt;
  try {
    if (is_parquet(file)) {
      const std::string from = formatted("read_parquet({})", sql_path(file));
      return Extract{file, from, store.session().describe_query("FROM " + from)};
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
  std::vector<Extract> extracts;
  for (const fs::path& file : files) {
    if (auto extract = extract_of(facts.store(), view, file, scratch)) extracts.push_back(std::move(*extract));
  }
  extracts.empty() ? facts.lack(view, "is an empty file") : facts.load(view, extracts, signature);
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
      facts.lack(view, formatted("is missing (no {0}.csv or {0}.parquet)", view.name));
    }
  }
  if (found_any) return;
  throw ConfigError{{folder},
                    "has no usage files; name each after its view, as in query_history.csv or query_history.parquet"};
}

}  // namespace sluice::advisor
