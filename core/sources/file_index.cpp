#include "core/sources/file_index.hpp"

#include <algorithm>
#include <ranges>

#include <sys/stat.h>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/base/setting.hpp"
#include "core/project/seed.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

std::string as_pattern(std::string_view path) {
  return replace_all(replace_all(replace_all(path, "[", "[[]"), "*", "[*]"), "?", "[?]");
}

/// Editors and writers keep their own files under hidden names, and Spark its unfinished ones in _temporary.
bool is_hidden(const std::string& part, const fs::path& pattern) {
  return (part.starts_with('.') || part == "_temporary") && !std::ranges::contains(pattern, fs::path{part});
}

/// The folder's value as `type`, which must hold every file's. Hive has a word for NULL.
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
      const std::string fits = formatted("{}::VARCHAR = {}", cast, text_);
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

std::vector<DataFile> list_files(Session& duckdb, const fs::path& directory, const std::string& pattern) {
  const std::string base = fs::path{pattern}.is_absolute() ? "" : directory.string() + "/";
  std::vector<DataFile> files;
  for (const Row& row : duckdb.fetch(
           formatted("SELECT DISTINCT file FROM glob({}) ORDER BY 1", quoted_text(as_pattern(base) + pattern)))) {
    DataFile file{.path = row.at(0).value_or("")};
    file.name = file.path.starts_with(base) ? file.path.substr(base.size()) : file.path;
    if (std::ranges::any_of(fs::path{file.name}, [&](const fs::path& part) { return is_hidden(part, pattern); }))
      continue;
    for (const std::string folder : fs::path{file.name}.parent_path()) {
      if (const std::size_t sign = folder.find('='); sign != std::string::npos && sign > 0)
        file.folders[folder.substr(0, sign)] = folder.substr(sign + 1);
    }
    files.push_back(std::move(file));
  }
  if (files.empty())
    throw Error{ErrorKind::not_found, formatted("no file matches {}; `path` is relative to the project", pattern)};
  if (files.size() > max_source_files)
    throw Error{ErrorKind::fatal, formatted("over {} files match {}; narrow `path`", max_source_files, pattern)};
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

  const Options declared = options.table("column_types");
  const auto typed = [&](const std::string& key) {
    const FolderTyper typer{duckdb, files, key};
    const auto type =
        std::ranges::find_if(declared.entries, [&](const Option& each) { return equals_ignoring_case(each.key, key); });
    return formatted(", {} AS {}",
                     type != declared.entries.end() ? typer.as_declared(type->value) : typer.as_inferred(),
                     quoted_name(key));
  };
  duckdb.execute(formatted("CREATE TABLE {} AS SELECT sluice_number, sluice_file{} FROM sluice_folders", file_index,
                           join(keys, "", typed)));
  return duckdb.describe_query(formatted("FROM {}", file_index)) | std::views::drop(2) | std::ranges::to<std::vector>();
}

}  // namespace sluice
