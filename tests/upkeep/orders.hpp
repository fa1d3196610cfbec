#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <sluice/sdk/text.hpp>

#include "tests/support/postgres_server.hpp"
#include "tests/support/test_project.hpp"

namespace sluice::testing {

inline std::string any_warehouse() { return GENERATE("duckdb", "postgres", "snowflake", "teradata"); }
inline std::string real_warehouse() { return GENERATE("duckdb", "postgres"); }

/// Ten days of orders, four a day. In a query, [name] is a model, and [raw] the source.
class Orders : public TestProject {
 public:
  static constexpr const char* by_day =
      "materialized='incremental', incremental_strategy='microbatch', event_time='ts', batch_size='day', "
      "begin='2024-01-01'";
  static constexpr const char* by_key = "materialized='incremental', incremental_strategy='merge', unique_key='id'";
  static constexpr const char* whole = "materialized='table'";

  explicit Orders(const std::string& warehouse, const std::string& keys = "", const std::string& source_keys = "")
      : Orders{warehouse == "postgres" ? PostgresServer::instance().create_database().keys() : embedded(warehouse),
               keys, source_keys, 0} {}

  void define(const std::string& name, const std::string& config, const std::string& query) const {
    const std::string sql = replace_all(query, "[raw]", "{{ source('raw', 'orders') }}");
    model(name,
          formatted("{{{{ config({}) }}}}\n{}", config, replace_all(replace_all(sql, "[", "{{ ref('"), "]", "') }}")));
  }
  void remove(const std::string& name) const { std::filesystem::remove(folder().path() / "models" / (name + ".sql")); }

  Outcome run(const std::string& flags = "") const {  // NOLINT(modernize-use-nodiscard)
    return succeed("run --now 2024-01-11 " + flags);
  }
  [[nodiscard]] std::string request() const { return results().at("request_id"); }
  std::string rows(const std::string& table) {
    return read(formatted("SELECT * FROM {}{} ORDER BY 1, 2", table.contains('.') ? "" : "analytics.", table));
  }
  std::string tables(const std::string& pattern) {
    return read(
        formatted("SELECT table_name FROM information_schema.tables WHERE table_name LIKE '{}' ORDER BY 1", pattern));
  }

 private:
  Orders(const std::string& connection, const std::string& keys, const std::string& source_keys, int /*unused*/)
      : TestProject{connection + keys,
                    formatted("[connections.dev]\nschema = \"dev\"\n{}\n[sources.raw.orders]\nevent_time = \"ts\"\n{}",
                              connection, source_keys)} {
    sql("CREATE SCHEMA raw");
    sql("CREATE TABLE raw.orders AS SELECT n::int AS id, TIMESTAMP '2024-01-01' + n * INTERVAL '6 hours' AS ts, "
        "1 AS amount FROM generate_series(0, 39) numbers (n)");
  }
};

}  // namespace sluice::testing
