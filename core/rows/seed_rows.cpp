#include "core/rows/seed_rows.hpp"

#include "core/rows/local_duckdb.hpp"
#include "core/seed/column_types.hpp"

namespace sluice {
namespace {

class SeedRows final : public RowSource {
 public:
  SeedRows(const Project& project, const Model& model, Warehouse& target)
      : model_{model}, duckdb_{project, model, target} {
    duckdb_.use([&](Session& duckdb) {
      const SeedFile file = read_seed_file(duckdb, project.directory, *model.seed);
      typed_ = type_columns(duckdb, file, *model.seed, project.zone);
      return 0;
    });
  }

  std::vector<Column> describe(const CallOptions& /*call_options*/) override { return typed_.columns; }

  std::int64_t build(Session& target, TableSpec spec) override {
    for (const std::string& warning : std::exchange(typed_.warnings, {})) log::warn({model_.name}, warning);
    spec.columns = typed_.columns;
    target.create_table(spec);
    return duckdb_.use([&](Session& duckdb) { return target.load(spec.relation, duckdb.query(typed_.query)); });
  }

 private:
  const Model& model_;
  LocalDuckDb duckdb_;
  TypedSeed typed_;
};

}  // namespace

std::unique_ptr<RowSource> make_seed_rows(const Project& project, const Model& model, Warehouse& target) {
  return std::make_unique<SeedRows>(project, model, target);
}

}  // namespace sluice
