#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/stream.hpp>
#include <sluice/sdk/text.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice {

/// The operations of SluiceAdapter as C++, on both sides of the ABI: the SDK implements them, and the host calls them.
/// sluice/adapter.h gives each one's contract. All but `cancel` throw Error.
class Session {
 public:
  virtual ~Session() = default;

  virtual void cancel() noexcept = 0;
  virtual Capabilities capabilities() = 0;
  virtual void label(const Label& label) = 0;

  virtual std::string relation_sql(const Relation& relation) = 0;
  virtual std::string literal_sql(const Column& type, const std::string& value) = 0;
  virtual std::string select_sql(const Select& select) = 0;

  virtual std::vector<Table> list_tables(const Relation& schema) = 0;
  virtual Table describe_table(const Relation& relation) = 0;
  virtual std::vector<Column> describe_query(const std::string& query) = 0;

  virtual std::int64_t execute(const std::string& sql) = 0;
  virtual Rows fetch(const std::string& query) = 0;
  /// The stream must be destroyed before the session is used again.
  virtual std::unique_ptr<RowStream> query(const std::string& query) = 0;
  virtual std::int64_t load(const Relation& relation, std::unique_ptr<RowStream> rows) = 0;

  virtual void create_schema(const Relation& schema) = 0;
  virtual void create_table(const TableSpec& spec) = 0;
  virtual void create_view(const Relation& relation, const std::string& query) = 0;
  virtual void alter_table(const Relation& table, Alteration alteration, const Column& column) = 0;
  virtual void drop(const std::vector<Relation>& relations, TableKind kind) = 0;
  virtual std::int64_t stage(const TableSpec& spec) = 0;
  virtual Published publish(const Publish& publish) = 0;
  virtual std::vector<Published> publish_parts(const Parts& parts) = 0;
  virtual Published publish_stream(const Publish& publish, std::unique_ptr<RowStream> rows) = 0;
  virtual void replace(const Replace& replace) = 0;

  virtual Lease read_lease(const Relation& fence) = 0;
  virtual void take_lease(const Lease& seen, const Lease& wanted) = 0;
  virtual void renew_lease(const Lease& lease) = 0;
  virtual void release_lease(const Lease& lease) = 0;
  virtual void recover(const std::string& invocation_id) = 0;

  virtual void create_ledger(const Relation& ledger) = 0;
  virtual std::vector<LedgerEntry> read_ledger(const Relation& ledger, const std::vector<std::string>& models) = 0;

  virtual void rehearse(const Publish& publish) = 0;
  virtual void end_rehearsal() = 0;

  virtual void configure(const TableSpec& /*spec*/, TableKind /*kind*/) {}
  virtual void run_post_hook(const Relation& /*table*/, const std::string& sql, const std::string& /*place*/) {
    execute(sql);
  }
  virtual std::vector<std::string> take_warnings() { return {}; }
  virtual std::vector<Table> describe_tables(const std::vector<Relation>& relations, Detail /*detail*/) {
    std::vector<Table> tables;
    tables.reserve(relations.size());
    for (const Relation& relation : relations) tables.push_back(describe_table(relation));
    return tables;
  }
  virtual std::string checksums_sql(const Checksums& /*checksums*/) { return ""; }
  virtual std::string change_stamp(const Relation& /*relation*/) { return ""; }
  virtual std::string cast_sql(const std::string& expression, const Column& type) {
    const std::string_view usual = type.kind == TypeKind::text ? "VARCHAR" : "BIGINT";
    return formatted("CAST({} AS {})", expression, type.type.empty() ? usual : type.type);
  }
  virtual std::vector<std::string> swap_sql(const Replace& /*replace*/) {
    throw Error{ErrorKind::unsupported, "the adapter does not show its swap; rebuild it with the current SDK"};
  }
  virtual bool scans_whole_table(const Relation& /*relation*/, const std::string& /*column*/) { return false; }
  virtual std::string hold_snapshot() { return ""; }
  virtual void end_snapshot() {}
  virtual std::vector<std::string> primary_key(const Relation& /*relation*/) { return {}; }
  virtual std::vector<Watch> watch(const std::vector<Relation>& relations, WatchExtras /*extras*/) {
    return std::vector<Watch>(relations.size());
  }
  virtual SessionFacts describe_session() { return {.obstacle = "the adapter cannot watch tables"}; }
};

}  // namespace sluice
