#include "plugins/duckdb/database.hpp"

#include <filesystem>
#include <map>
#include <mutex>

#include <sluice/sdk/text.hpp>

namespace sluice::duck {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view in_memory = ":memory:";

Option no_downloads() { return {"autoinstall_known_extensions", "false"}; }

Options settings_of(const Options& options) {
  Options settings = options.table("settings");
  for (const Option& setting : settings.entries) {
    for (const std::string_view fixed : {"autoinstall_known_extensions", "timezone", "access_mode", "path", "uri",
                                         "driver", "entrypoint", "file_search_path"}) {
      if (equals_ignoring_case(setting.key, fixed)) {
        throw Error::bad_option("settings." + setting.key, "is set by Sluice; remove it");
      }
    }
  }
  settings.entries.push_back(no_downloads());
  // By default DuckDB compresses five groups of rows at once, and the source of a copy waits meanwhile.
  if (!settings.find("write_buffer_row_group_count")) settings.set("write_buffer_row_group_count", "1");
  // With several threads, DuckDB 1.5 sometimes pushes a join's filter below a LIMIT, and so gives other rows.
  if (!settings.find("disabled_optimizers")) settings.set("disabled_optimizers", "join_filter_pushdown");
  return settings;
}

/// File locks belong to the process, so they do not stop a second plugin from opening the file and corrupting it.
bool is_open_in_this_process(const fs::path& file) {
  std::error_code ignored;
  for (const fs::directory_entry& descriptor : fs::directory_iterator{"/proc/self/fd", ignored}) {
    if (fs::equivalent(descriptor.path(), file, ignored)) return true;
  }
  return false;
}

Error explain_failed_open(const Error& error, const std::string& location, const Options& options) {
  const std::string_view message = error.what();
  if (error.kind == ErrorKind::lock) {
    return {ErrorKind::lock, formatted("{} is in use by another process, and DuckDB allows one writer or only readers; "
                                       "close that program or wait for it to end\n{}",
                                       location, message)};
  }
  // The driver does not say which setting it refused, so each is tried alone.
  for (const Option& setting : options.table("settings").entries) {
    try {
      const Instance trial{Options{.entries = {setting, no_downloads()}}};
    } catch (const Error&) {
      return Error::bad_option("settings." + setting.key, "is not a DuckDB setting, or has a value that it refuses");
    }
  }
  return Error::bad_option("path", formatted("cannot be opened: {}", message));
}

// DuckDB 1.5 loads a stored index at the table's first INSERT. The index misses an earlier DELETE in that transaction,
// and so refuses the same keys when they come back. An empty INSERT loads it beforehand.
void load_unique_indexes(Client& client) {
  for (const Row& row : client.fetch_text(
           "SELECT DISTINCT database_name, schema_name, table_name FROM duckdb_indexes() WHERE is_unique")) {
    const std::string table = join(row, ".", [](const Cell& part) { return quoted_name(part.value_or("")); });
    try {
      client.execute(formatted("INSERT INTO {0} FROM {0} WHERE false", table));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a load of that table will report the error
    }
  }
}

std::unique_ptr<Database> open(const std::string& location, bool read_only, const Options& options) {
  Options settings = settings_of(options);
  const bool on_disk = !location.starts_with(in_memory);
  if (on_disk) {
    if (is_open_in_this_process(location)) {
      throw Error::bad_option("path", "names a file that another adapter has open; give each adapter its own file");
    }
    std::error_code reported_by_duckdb;
    if (!read_only) fs::create_directories(fs::path{location}.parent_path(), reported_by_duckdb);
    settings.set("path", location);
    if (read_only) settings.set("access_mode", "read_only");
  }
  std::unique_ptr<Database> database;
  try {
    database = std::make_unique<Database>(Instance{settings}, "", on_disk && read_only);
  } catch (const Error& error) {
    throw explain_failed_open(error, location, options);
  }
  Client client{database->instance};
  const Rows facts = client.fetch_text(
      "SET GLOBAL TimeZone = 'UTC'; "
      "SELECT database_name, path FROM duckdb_databases() WHERE database_name = current_database()");
  // Given a CSV or Parquet file, DuckDB opens a database in memory, and whatever is written there is lost.
  if (on_disk && !facts.at(0).at(1)) throw Error::bad_option("path", "names a data file, not a DuckDB database");
  database->catalog = facts.at(0).at(0).value_or("");
  if (on_disk && !read_only) load_unique_indexes(client);
  return database;
}

/// Opens and closes under one lock, so that a file is never opened while it is still being closed.
class Registry {
 public:
  std::shared_ptr<const Database> join(const Options& options) {
    const bool read_only = options.flag("read_only");
    std::string location = options.required("path");
    const std::scoped_lock lock{mutex_};
    if (!location.starts_with(in_memory)) {
      std::error_code problem;
      location = fs::weakly_canonical(fs::absolute(fs::path{options.text("project_dir")} / location), problem);
      if (problem) throw Error::bad_option("path", "cannot be opened: " + problem.message());
      if (read_only && !fs::exists(location, problem)) location = formatted("{} in place of {}", in_memory, location);
    }
    auto entry = open_.find(location);
    if (entry == open_.end()) entry = open_.emplace(location, Entry{open(location, read_only, options)}).first;
    if (entry->second.database->read_only && !read_only) {
      throw Error{ErrorKind::lock, formatted("{} is open for reading only, through another connection", location)};
    }
    ++entry->second.holders;
    return {entry->second.database.get(), [this, entry](const Database*) {
              const std::scoped_lock closing{mutex_};
              if (--entry->second.holders == 0) open_.erase(entry);
            }};
  }

 private:
  struct Entry {
    std::unique_ptr<Database> database;
    int holders = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> open_;
};

}  // namespace

std::shared_ptr<const Database> open_database(const Options& options) {
  // Never destroyed, as a session may outlive this library's statics.
  static auto* const registry = new Registry;
  return registry->join(options);
}

}  // namespace sluice::duck
