#include "core/run/seed_rows.hpp"

#include <cstdio>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/run/seed_columns.hpp"
#include "core/run/workbench.hpp"

namespace sluice {
namespace {

/// The file has no name, so a kill leaves nothing behind, and DuckDB finds no pattern to expand in its path.
void read_as_text(Session& duckdb, const CsvTable& table) {
  const std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })> file{std::tmpfile()};
  const std::string& records = table.records;
  if (!file || std::fwrite(records.data(), 1, records.size(), file.get()) != records.size() ||
      std::fflush(file.get()) != 0) {
    throw Error{ErrorKind::fatal, "cannot write a temporary file: " + std::generic_category().message(errno)};
  }
  const std::string columns = join(std::views::iota(std::size_t{0}, table.header.size()), ", ",
                                   [](std::size_t index) { return formatted("c{}: 'VARCHAR'", index); });
  duckdb.execute(formatted(
      R"(CREATE TABLE seed_text AS FROM read_csv('/dev/fd/{}', auto_detect = false, header = false, delim = '{}', )"
      R"(quote = '"', escape = '"', new_line = '\n', allow_quoted_nulls = false, columns = {{line: 'BIGINT', {}}}))",
      ::fileno(file.get()), table.delimiter, columns));
}

class SeedRows final : public RowSource {
 public:
  SeedRows(const Project& project, const Model& model, Warehouse& target)
      : model_{model}, target_{target}, workbench_{project, model, target} {
    const CsvTable table = read_csv_table(project.directory, *model.seed);
    workbench_.use([&](Session& duckdb) {
      read_as_text(duckdb, table);
      typed_ = type_seed_columns(duckdb, table, *model.seed, project.zone);
      return 0;
    });
    typed_.warnings.insert(typed_.warnings.begin(), table.warnings.begin(), table.warnings.end());
  }

  Warehouse& reader() override { return target_; }
  [[nodiscard]] std::int64_t row_bytes() const override { return sluice::row_bytes(typed_.columns); }
  std::vector<Column> describe(const Errand& /*errand*/) override { return typed_.columns; }
  void shape(Session& /*target*/, TableSpec& spec) const override { spec.columns = typed_.columns; }
  void write_to(const std::vector<Column>& /*columns*/) override {}
  [[nodiscard]] bool runs_in_target() const override { return false; }

  std::int64_t finish(Session& target, TableSpec spec) override {
    for (const std::string& warning : std::exchange(typed_.warnings, {})) log::warn({model_.name}, warning);
    shape(target, spec);
    target.create_table(spec);
    return workbench_.use([&](Session& duckdb) { return target.load(spec.relation, duckdb.query(typed_.query)); });
  }

  KeyedRows partitioned_rows(const Window& /*range*/, const Errand& /*errand*/) override { has_no_batches(); }
  std::string query(Session& /*reader*/, const Job& /*job*/, Piece /*piece*/) const override { has_no_batches(); }
  void stage(Staging& /*staging*/) override { has_no_batches(); }

 private:
  [[noreturn]] static void has_no_batches() { throw std::logic_error{"a seed is loaded whole"}; }

  const Model& model_;
  Warehouse& target_;
  Workbench workbench_;
  SeedColumns typed_;
};

}  // namespace

std::unique_ptr<RowSource> make_seed_rows(const Project& project, const Model& model, Warehouse& target) {
  return std::make_unique<SeedRows>(project, model, target);
}

}  // namespace sluice
