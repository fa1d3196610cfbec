// https://docs.snowflake.com/en/sql-reference/sql/copy-into-table. Tested on fakesnow, not on Snowflake itself.

#include "plugins/snowflake/bulk_load.hpp"

#include <cstdlib>
#include <deque>
#include <filesystem>

#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include <sluice/rows/builder.hpp>
#include <sluice/rows/load.hpp>
#include <sluice/sdk/text.hpp>
#include <sluice/sdk/transaction.hpp>

namespace sluice::snowflake {
namespace {

namespace fs = std::filesystem;

// Snowflake loads files side by side, and advises this size.
constexpr std::int64_t file_bytes = std::int64_t{128} << 20U;

class ReplayedRows final : public RowStream {
 public:
  explicit ReplayedRows(std::unique_ptr<RowStream> rest) : rest_{std::move(rest)} {}

  Owned<ArrowSchema> schema() override { return rest_->schema(); }

  Owned<ArrowArray> next() override {
    if (ahead_.empty()) return rest_->next();
    Owned<ArrowArray> batch = std::move(ahead_.front());
    ahead_.pop_front();
    return batch;
  }

  /// True if the rows end within so many.
  bool read_ahead(std::size_t most_rows) {
    constexpr std::size_t most_batches = 8;
    for (std::size_t count = 0; count <= most_rows && ahead_.size() < most_batches;) {
      const Owned<ArrowArray>& batch = ahead_.emplace_back(rest_->next());
      if (!batch) return true;
      count += static_cast<std::size_t>(batch->length);
    }
    return false;
  }

 private:
  std::unique_ptr<RowStream> rest_;
  std::deque<Owned<ArrowArray>> ahead_;
};

void check(const arrow::Status& status) {
  if (!status.ok())
    throw Error{ErrorKind::fatal,
                formatted("cannot write a Parquet file; set TMPDIR to a folder with 200 MB free for each thread: {}",
                          status.message())};
}

template <class Value>
Value checked(arrow::Result<Value> result) {
  check(result.status());
  return *std::move(result);
}

class TempFolder {
 public:
  TempFolder() : path_{fs::temp_directory_path() / "sluice_XXXXXX"} {
    if (::mkdtemp(path_.data()) == nullptr) check(arrow::Status::IOError("cannot make ", path_));
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] fs::path path() const { return path_; }

 private:
  std::string path_;
};

/// The rows with the table's names and types, since Snowflake would round what does not fit.
std::unique_ptr<RowStream> as_stored(rows::Reader& reader, const std::vector<Column>& columns) {
  std::vector<Column> in_file = columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    // Nanoseconds reach only from 1678 to 2261.
    const Column& given = reader.columns()[i];
    if (given.kind != TypeKind::decimal && given.kind == columns[i].kind)
      in_file[i].scale = std::min(given.scale, columns[i].scale);
  }
  return rows::stream_of(std::move(in_file), [&]() -> std::optional<Row> {
    if (!reader.next()) return std::nullopt;
    Row row;
    row.reserve(columns.size());
    for (const Column& column : columns) row.push_back(rows::text_for(column, reader, row.size()));
    return row;
  });
}

/// A folder of the load's own keeps out the files of one that failed. Those go when the table does.
std::string stage_path(const Dialect& dialect, const Relation& table, const std::string& folder) {
  const auto is_plain = [&](const std::string& name) {
    return name.empty() || (is_plain_identifier(name) && name == dialect.fold(name));
  };
  const std::string schema = dialect.relation(table.sibling(""));
  const std::string name = dialect.exact(table.name);
  if (is_plain(dialect.exact(table.catalog)) && is_plain(dialect.exact(table.schema)) && is_plain(name))
    return formatted("@{}.%{}/{}/", schema, name, folder);
  return dialect.text_literal(formatted("@{}.%{}/{}/", schema, dialect.quote(name), folder));
}

/// Writes `batch` and those after it until the file is full, leaves the next in `batch`, and returns the rows.
std::int64_t write_file(const fs::path& path, RowStream& rows, Owned<ArrowArray>& batch) {
  const auto schema = checked(arrow::ImportSchema(rows.schema().get()));
  const auto file = checked(arrow::io::FileOutputStream::Open(path));
  const auto properties = parquet::WriterProperties::Builder{}.compression(parquet::Compression::SNAPPY)->build();
  const auto writer =
      checked(parquet::arrow::FileWriter::Open(*schema, arrow::default_memory_pool(), file, properties));
  std::int64_t written = 0;
  for (; batch && checked(file->Tell()) < file_bytes; batch = rows.next()) {
    written += batch->length;
    check(writer->NewBufferedRowGroup());
    check(writer->WriteRecordBatch(*checked(arrow::ImportRecordBatch(batch.get(), schema))));
  }
  check(writer->Close());
  check(file->Close());
  return written;
}

}  // namespace

PeekedRows peek(std::unique_ptr<RowStream> rows, std::size_t most_rows) {
  auto replayed = std::make_unique<ReplayedRows>(std::move(rows));
  const bool is_whole = replayed->read_ahead(most_rows);
  return {std::move(replayed), is_whole};
}

std::int64_t load_parquet(Connection& connection, const Dialect& dialect, const Relation& table,
                          const std::vector<Column>& columns, std::unique_ptr<RowStream> rows) {
  rows::Reader reader{std::move(rows)};
  rows::check_column_count(reader, dialect.relation(table), columns);
  const auto stored = as_stored(reader, columns);
  const TempFolder folder;
  const std::string stage = stage_path(dialect, table, folder.path().filename());

  std::int64_t written = 0;
  for (Owned<ArrowArray> batch = stored->next(); batch;) {
    const fs::path file = folder.path() / formatted("from_{}.parquet", written);
    written += write_file(file, *stored, batch);
    connection.execute(
        formatted("PUT {} {} AUTO_COMPRESS = FALSE", dialect.text_literal("file://" + file.string()), stage),
        Step::stage);
    fs::remove(file);
  }
  if (written == 0) return 0;

  std::int64_t loaded = 0;
  // Without NULL_IF, the text \N would become NULL.
  const std::string copy = formatted(
      "COPY INTO {} FROM {} FILE_FORMAT = (TYPE = PARQUET USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE NULL_IF = ()) "
      "MATCH_BY_COLUMN_NAME = CASE_SENSITIVE ON_ERROR = ABORT_STATEMENT PURGE = TRUE",
      dialect.relation(table), stage);
  in_transaction(connection, [&] {
    for (const Row& row : connection.fetch_columns(copy, {"rows_loaded"})) loaded += to_integer(row.at(0));
    if (loaded != written)
      throw Error{ErrorKind::transient,
                  formatted("{} rows were uploaded but {} were loaded, so the load was rolled back", written, loaded)};
  });
  return loaded;
}

}  // namespace sluice::snowflake
