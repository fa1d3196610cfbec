#include "core/sources/file_index.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <span>

#include <fnmatch.h>
#include <sys/stat.h>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/base/limits.hpp"
#include "core/base/setting.hpp"
#include "core/project/seed.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

std::string as_pattern(std::string_view path) {
  return replace_all(replace_all(replace_all(path, "[", "[[]"), "*", "[*]"), "?", "[?]");
}

/// DuckDB's own search passes over linked folders and broken links, whose rows would then seem to be deleted.
class FileSearch {
 public:
  FileSearch(fs::path directory, const std::string& pattern) : directory_{std::move(directory)}, pattern_{pattern} {}

  std::set<fs::path> run() && {
    const fs::path whole{pattern_};
    std::vector<std::string> parts{whole.begin(), whole.end()};
    if (parts.back() == "**") parts.emplace_back("*");
    expand({}, parts, 0);
    return std::move(found_);
  }

 private:
  void expand(const fs::path& name, std::span<const std::string> parts, int depth) {
    std::error_code ignored;
    const bool is_folder = fs::is_directory(directory_ / name, ignored);
    if (parts.empty() && !is_folder && fs::exists(fs::symlink_status(directory_ / name, ignored))) found_.insert(name);
    if (found_.size() > max_source_files) refuse(formatted("over {} files match", max_source_files));
    if (parts.empty() || !is_folder) return;
    if (depth > max_folder_depth) refuse(formatted("{} is over {} folders deep", name.string(), max_folder_depth));
    const std::string& part = parts.front();
    if (part.find_first_of("*?[") == std::string::npos) return expand(name / part, parts.subspan(1), depth);
    if (part == "**") expand(name, parts.subspan(1), depth);
    for (const std::string& entry : entries_of(name)) {
      if (::fnmatch(part.c_str(), entry.c_str(), FNM_NOESCAPE) == 0)
        expand(name / entry, parts.subspan(part == "**" ? 0 : 1), depth + 1);
    }
  }

  /// Editors and writers keep their own files under hidden names, and Spark under two others.
  [[nodiscard]] std::vector<std::string> entries_of(const fs::path& folder) const {
    std::vector<std::string> names;
    std::error_code problem;
    for (fs::directory_iterator entry{directory_ / folder, problem}; !problem && entry != fs::directory_iterator{};
         entry.increment(problem)) {
      std::string name = entry->path().filename();
      if (!name.starts_with('.') && name != "_temporary" && name != "_SUCCESS") names.push_back(std::move(name));
    }
    if (problem) refuse(formatted("{} cannot be read: {}", folder.string(), problem.message()));
    return names;
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    throw Error{ErrorKind::fatal, formatted("{}: {}; mend that, or narrow `path`", pattern_, problem)};
  }

  fs::path directory_;
  std::string pattern_;
  std::set<fs::path> found_;
};

/// Gives SQL for one folder's value, in a type that holds it for every file.
class FolderTyper {
 public:
  FolderTyper(Session& duckdb, const std::vector<DataFile>& files, const std::string& key)
      : duckdb_{duckdb}, files_{files}, key_{key}, text_{quoted_name(key)} {}

  [[nodiscard]] std::string as_declared(const std::string& declared) const {
    const Column type = parse_column_type(declared);
    const std::string cast = "TRY_" + duckdb_.cast_sql(text_, type);
    // A cast would round a fraction, and drop a time of day.
    const bool must_match = type.kind == TypeKind::integer || type.kind == TypeKind::date;
    check(must_match ? formatted("ltrim({}::VARCHAR, '0') = ltrim({}, '0')", cast, text_) : cast + " IS NOT NULL",
          declared);
    return cast;
  }

  [[nodiscard]] std::string as_inferred() const {
    for (const std::string type : {"DATE", "TIMESTAMP", "BIGINT"}) {
      const std::string cast = formatted("TRY_CAST({} AS {})", text_, type);
      const std::string fits = formatted("{}::VARCHAR = replace({}, 'T', ' ')", cast, text_);
      const Row counts =
          duckdb_.fetch(formatted("SELECT count(*) FILTER ({}), count({}) FROM sluice_folders", fits, text_)).at(0);
      const std::int64_t fitting = to_integer(counts[0]);
      // Among months, 09 is a code and 10 a number. Among days, a value that is no date is a mistake.
      if (fitting == 0 || (type == "BIGINT" ? fitting : 2 * fitting) < to_integer(counts[1])) continue;
      check(fits, to_lower(type));
      return cast;
    }
    return text_;
  }

 private:
  void check(const std::string& fits, const std::string& type) const {
    const std::string first = formatted(
        "SELECT min(sluice_number) FILTER ({} IS NOT NULL AND ({}) IS NOT true) FROM sluice_folders", text_, fits);
    const Cell misfit = duckdb_.fetch(first).at(0).at(0);
    if (!misfit) return;
    throw ConfigError{
        {files_.at(static_cast<std::size_t>(to_integer(misfit))).name},
        formatted("the value of its folder `{}=` is not a {}; rename the folder, or set column_types to text", key_,
                  type)};
  }

  Session& duckdb_;
  const std::vector<DataFile>& files_;
  std::string key_;
  std::string text_;
};

std::vector<std::string> folder_keys(const std::vector<DataFile>& files, const std::vector<Column>& in_files) {
  const auto keys_of = [&](const DataFile& file) {
    const auto is_own = [&](const std::string& key) { return find_column(in_files, key) == nullptr; };
    return file.folders | std::views::keys | std::views::filter(is_own) | std::ranges::to<std::vector>();
  };
  std::vector<std::string> keys = keys_of(files.front());
  for (const DataFile& file : files) {
    if (keys_of(file) == keys) continue;
    throw ConfigError{
        {file.name},
        formatted("lies in other `key=value` folders than {}; move one of them, or narrow `path`", files.front().name)};
  }
  return keys;
}

}  // namespace

std::vector<DataFile> list_files(const fs::path& directory, const std::string& pattern) {
  std::vector<DataFile> files;
  for (const fs::path& name : FileSearch{directory, pattern}.run()) {
    DataFile file{directory / name, name};
    for (const fs::path& part : name.parent_path()) {
      const std::string& folder = part.native();
      if (const std::size_t sign = folder.find('='); sign != std::string::npos && sign > 0)
        file.folders[folder.substr(0, sign)] = folder.substr(sign + 1);
    }
    files.push_back(std::move(file));
  }
  if (files.empty())
    throw Error{ErrorKind::not_found, formatted("no file matches {}; `path` is relative to the project", pattern)};
  return files;
}

std::string file_list_sql(const std::vector<const DataFile*>& files) {
  return formatted("[{}]", join(files, ", ", [](const DataFile* file) { return quoted_text(as_pattern(file->path)); }));
}

std::string stamp_of_files(const std::vector<DataFile>& files) {
  constexpr std::time_t clock_grain = 2;
  std::string stamps;
  for (const DataFile& file : files) {
    struct stat status{};
    if (::stat(file.path.c_str(), &status) != 0 || std::time(nullptr) - status.st_ctim.tv_sec < clock_grain) return "";
    stamps += formatted("{} {} {} {}.{}\n", file.name, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                        status.st_ctim.tv_nsec);
  }
  return digest(stamps);
}

std::string declared_type(const Options& options, const std::string& column) {
  for (const Option& declared : options.table("column_types").entries) {
    if (equals_ignoring_case(declared.key, column)) return declared.value;
  }
  return "";
}

std::vector<Column> index_files(Session& duckdb, const std::vector<DataFile>& files,
                                const std::vector<Column>& in_files, const Options& options) {
  const std::vector<std::string> keys = folder_keys(files, in_files);
  const auto row_of = [&](const DataFile& file) {
    const auto value = [&](const std::string& key) { return ", " + quoted_text(file.folders.at(key)); };
    return formatted("({}, {}{})", &file - files.data(), quoted_text(file.path), join(keys, "", value));
  };
  const auto decoded = [](const std::string& key) {
    return formatted(", if({0} IN ('__HIVE_DEFAULT_PARTITION__', 'NULL'), NULL, url_decode({0})) AS {0}",
                     quoted_name(key));
  };
  duckdb.execute(
      formatted("CREATE TABLE sluice_folders AS SELECT sluice_number, sluice_file{} FROM (VALUES {}) v (sluice_number, "
                "sluice_file{})",
                join(keys, "", decoded), join(files, ", ", row_of),
                join(keys, "", [](const std::string& key) { return ", " + quoted_name(key); })));

  const auto typed = [&](const std::string& key) {
    const FolderTyper typer{duckdb, files, key};
    const std::string declared = declared_type(options, key);
    return formatted(", {} AS {}", declared.empty() ? typer.as_inferred() : typer.as_declared(declared),
                     quoted_name(key));
  };
  duckdb.execute(formatted("CREATE TABLE {} AS SELECT sluice_number, sluice_file{} FROM sluice_folders", file_index,
                           join(keys, "", typed)));
  return duckdb.describe_query(formatted("FROM {}", file_index)) | std::views::drop(2) | std::ranges::to<std::vector>();
}

}  // namespace sluice
