#include "core/sources/file_table.hpp"

#include <algorithm>
#include <mutex>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/sources/file_columns.hpp"

namespace sluice {
namespace {

using Numbers = std::vector<std::size_t>;

/// DuckDB goes on to list its own options, which the user cannot set.
std::string without_advice(std::string_view message) {
  if (message.contains("reached an invalid state") || message.contains("File is not "))
    return "DuckDB cannot read it; save it as UTF-8, with one kind of line end";
  for (const std::string_view mark : {"\nPossible", "\n\nLINE "}) message = message.substr(0, message.find(mark));
  for (const std::string_view kind : {"Invalid Input Error: ", "Invalid Error: ", "IO Error: "}) {
    if (message.starts_with(kind)) message.remove_prefix(kind.size());
  }
  constexpr std::size_t longest_line = 300;
  const auto shortened = [](const std::string& line) { return line.size() > longest_line ? "..." : line; };
  std::vector<std::string> lines = split(trim(message), '\n');
  // The record that it quotes may have swallowed the rest of the file.
  if (lines.size() > 3) lines.erase(lines.begin() + 2, lines.end() - 1);
  return lines.empty() ? "" : lines.front() + join(lines | std::views::drop(1), "", [&](const auto& line) {
                                return "; " + shortened(line);
                              });
}

/// What is known of one file. It is looked at only as far as a query needs.
struct Examined {
  std::optional<FileLayout> layout;
  std::optional<std::int64_t> rows;
  bool has_bounds = false;
  bool has_good_values = false;
};

class FileTable final : public VirtualTable {
 public:
  FileTable(const Project& project, const Source& source)
      : directory_{project.directory}, zone_{project.zone}, source_{source}, reader_{*source_.files} {}

  std::vector<Column> columns(Session& duckdb) override {
    const auto lock = open(duckdb);
    return columns_;
  }

  std::string query(Session& duckdb, const Select& select) override {
    const auto lock = open(duckdb);
    const auto is_folder = [&](const std::string& name) { return find_column(folders_, name) != nullptr; };
    const bool wants_only_folders =
        !select.columns.empty() && std::ranges::all_of(select.columns, is_folder) &&
        std::ranges::all_of(select.where, [&](const Condition& each) { return is_folder(each.column.name); });
    if (wants_only_folders && select.relation == times_of_files(source_.relation))
      return formatted("FROM {}", file_index);

    const Numbers numbers = pick(duckdb, select.where);
    if (wants_only_folders && select.shape == Shape::group_counts) return listing_sql(duckdb, numbers);
    const bool wants_only_time =
        !select.columns.empty() && std::ranges::all_of(select.columns, [&](const std::string& name) {
          return is_folder(name) || (time_ && time_->name == name);
        });
    for (const std::size_t number : numbers) wants_only_time ? measure(duckdb, number) : check_values(duckdb, number);
    return rows_sql(numbers);
  }

  bool is_scanned_for(Session& duckdb, const std::string& column) override {
    const auto lock = open(duckdb);
    return find_column(folders_, column) == nullptr;
  }

  std::string change_stamp(Session& duckdb) override {
    const auto lock = open(duckdb);
    return stamp_of_files(files_) == stamp_ ? stamp_ : "";
  }

  Watch watch(Session& duckdb) override {
    const std::vector<Column> all = columns(duckdb);
    return {.relation = {.name = source_.name},
            .kind = TableKind::table,
            .shape = join(all, ", ", [](const Column& each) { return quoted_name(each.name) + " " + each.type; }),
            .stamp = change_stamp(duckdb),
            .checksum_sql = duckdb.checksums_sql({.relation = source_.relation, .columns = all})};
  }

 private:
  /// A bad file fails the models that read it, and not the whole run as a ConfigError would.
  template <class Work>
  static auto naming(const std::string& name, const Work& work) {
    try {
      return work();
    } catch (const ConfigError& error) {
      throw Error{ErrorKind::fatal, error.what()};
    } catch (const Error& error) {
      if (error.kind == ErrorKind::cancelled) throw;
      throw Error{ErrorKind::fatal, formatted("{}: {}", name, without_advice(error.what()))};
    }
  }

  std::unique_lock<std::mutex> open(Session& duckdb) {
    std::unique_lock lock{mutex_};
    if (failure_) std::rethrow_exception(failure_);
    if (!files_.empty()) return lock;
    files_ = list_files(directory_, source_.files->pattern);
    stamp_ = stamp_of_files(files_);
    examined_.resize(files_.size());
    try {
      std::vector<SampledFile> sample = take_sample(duckdb);
      naming(source_.files->pattern, [&] { choose_columns(duckdb, std::move(sample)); });
    } catch (const Error&) {
      failure_ = std::current_exception();
      throw;
    }
    return lock;
  }

  std::vector<SampledFile> take_sample(Session& duckdb) {
    std::vector<SampledFile> sample;
    std::exception_ptr first_failure;
    for (std::size_t number = 0; number < files_.size() && sample.size() < most_files_sampled; ++number) {
      try {
        sample.push_back({&files_[number], layout_of(duckdb, number)});
      } catch (const Error& error) {
        if (error.kind == ErrorKind::cancelled) throw;
        if (!first_failure) first_failure = std::current_exception();
      }
    }
    if (sample.empty()) std::rethrow_exception(first_failure);
    return sample;
  }

  void choose_columns(Session& duckdb, std::vector<SampledFile> sample) {
    columns_ = in_files_.emplace(duckdb, *source_.files, reader_, std::move(sample), zone_).columns();
    if (const Column* time = source_.event_time ? find_column(columns_, source_.event_time->column) : nullptr) {
      time_ = *time;
      duckdb.execute(formatted(
          "CREATE TABLE sluice_bounds (sluice_number BIGINT, least {0}, greatest {0}, any_null {0})", time->type));
    }
    // From a Parquet file's statistics, DuckDB 1.5 gives only the first 8 bytes of the least and the greatest text.
    duckdb.execute("SET disabled_optimizers = 'common_subexpressions,statistics_propagation'");
    folders_ = index_files(duckdb, files_, columns_, source_.files->options);
    columns_.insert(columns_.end(), folders_.begin(), folders_.end());
    // Files have no collations.
    for (Column& column : columns_) column.compares_exactly |= column.kind == TypeKind::text;
  }

  const FileLayout& layout_of(Session& duckdb, std::size_t number) {
    std::optional<FileLayout>& layout = examined_[number].layout;
    if (!layout) layout = naming(files_[number].name, [&] { return reader_.layout_of(duckdb, files_[number]); });
    return *layout;
  }

  /// Each file is read alone before it is read with others. Only then can every error be given its name, and only then
  /// does DuckDB notice an unclosed quote.
  Row examine(Session& duckdb, std::size_t number, const std::string& aggregates) {
    const FileLayout& layout = layout_of(duckdb, number);
    const DataFile& file = files_[number];
    return naming(file.name, [&] {
      in_files_->check_fit(file, layout);
      Row row = duckdb.fetch(formatted("SELECT count(*){} FROM ({})", aggregates, in_files_->rows_sql(layout, {&file})))
                    .at(0);
      examined_[number].rows = to_integer(row.at(0));
      return row;
    });
  }

  void check_values(Session& duckdb, std::size_t number) {
    if (examined_[number].has_good_values) return;
    const auto hashed = [](const Column& column) { return formatted(", min(hash({}))", quoted_name(column.name)); };
    examine(duckdb, number, join(in_files_->columns(), "", hashed));
    examined_[number].has_good_values = true;
  }

  /// Counts the file's rows, and notes their least and greatest time.
  void measure(Session& duckdb, std::size_t number) {
    Examined& known = examined_[number];
    if (time_ ? known.has_bounds : known.rows.has_value()) return;
    const Row row =
        examine(duckdb, number, time_ ? formatted(", min({0}), max({0}), count({0})", quoted_name(time_->name)) : "");
    if (!time_) return;
    const auto literal = [&](const Cell& cell) { return cell ? duckdb.literal_sql(*time_, *cell) : "NULL"; };
    duckdb.execute(formatted("INSERT INTO sluice_bounds VALUES ({}, {}, {}, {})", number, literal(row[1]),
                             literal(row[2]), row[3] == row[0] ? literal(row[1]) : "NULL"));
    known.has_bounds = true;
  }

  static Numbers numbers_in(Session& duckdb, const std::string& query, const Slice& where) {
    Numbers numbers;
    for (const Row& row :
         duckdb.fetch(duckdb.select_sql({.query = query, .columns = {"sluice_number"}, .where = where})))
      numbers.push_back(static_cast<std::size_t>(to_integer(row.at(0))));
    std::ranges::sort(numbers);
    return numbers;
  }

  /// The files that may have rows in the slice.
  Numbers pick(Session& duckdb, Slice where) {
    const Slice all = where;
    std::erase_if(where, [&](const Condition& each) { return find_column(folders_, each.column.name) == nullptr; });
    Numbers numbers = numbers_in(duckdb, formatted("FROM {}", file_index), where);
    for (const Condition& condition : all) {
      const std::map<Test, std::string_view> bounds{
          {Test::at_least, "greatest"}, {Test::before, "least"}, {Test::is_null, "any_null"}};
      if (!time_ || condition.column.name != time_->name || !bounds.contains(condition.test)) continue;
      for (const std::size_t number : numbers) measure(duckdb, number);
      const Numbers passing = numbers_in(duckdb,
                                         formatted("SELECT sluice_number, {} AS {} FROM sluice_bounds",
                                                   bounds.at(condition.test), quoted_name(time_->name)),
                                         {condition});
      std::erase_if(numbers, [&](std::size_t number) { return !std::ranges::binary_search(passing, number); });
    }
    return numbers;
  }

  /// The folders' values, once for each row. A bad file counts as one row, so that it fails only its own partition.
  std::string listing_sql(Session& duckdb, const Numbers& numbers) {
    std::string counts = "(-1, 0)";
    for (const std::size_t number : numbers) {
      try {
        measure(duckdb, number);
      } catch (const Error& error) {
        if (error.kind == ErrorKind::cancelled) throw;
      }
      counts += formatted(", ({}, {})", number, examined_[number].rows.value_or(1));
    }
    return formatted(
        "SELECT *, unnest(range(sluice_rows)) AS sluice_row FROM {} JOIN (VALUES {}) v (sluice_number, sluice_rows) "
        "USING (sluice_number)",
        file_index, counts);
  }

  std::string rows_sql(const Numbers& numbers) const {
    if (numbers.empty()) {
      const auto no_value = [](const Column& column) {
        return formatted("NULL::{} AS {}", column.type, quoted_name(column.name));
      };
      return formatted("SELECT {} LIMIT 0", join(columns_, ", ", no_value));
    }
    std::vector<std::pair<FileLayout, std::vector<const DataFile*>>> groups;
    for (const std::size_t number : numbers) {
      FileLayout layout = *examined_[number].layout;
      // JSON is read by key, whatever its first rows have.
      if (source_.files->format == FileFormat::jsonl) layout.columns.clear();
      auto group = std::ranges::find(groups, layout, [](const auto& each) -> const FileLayout& { return each.first; });
      if (group == groups.end()) group = groups.insert(group, {layout, {}});
      group->second.push_back(&files_[number]);
    }
    const auto of_group = [&](const auto& group) { return in_files_->rows_sql(group.first, group.second); };
    return formatted("SELECT {} FROM ({}){}", join(column_names(columns_), ", ", quoted_name),
                     join(groups, " UNION ALL ", of_group),
                     folders_.empty() ? "" : formatted(" JOIN {} USING (sluice_file)", file_index));
  }

  std::filesystem::path directory_;
  Zone zone_;
  Source source_;

  std::mutex mutex_;
  FileReader reader_;
  std::vector<DataFile> files_;
  std::vector<Examined> examined_;
  std::string stamp_;
  std::exception_ptr failure_;
  std::optional<FileColumns> in_files_;
  std::vector<Column> folders_;
  std::vector<Column> columns_;  ///< Those in the files, then the folders'.
  std::optional<Column> time_;   ///< Set if the files have the event time, and not their folders.
};

}  // namespace

std::shared_ptr<VirtualTable> make_file_table(const Project& project, const Source& source) {
  return std::make_shared<FileTable>(project, source);
}

}  // namespace sluice
