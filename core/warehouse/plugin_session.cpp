#include "core/warehouse/plugin_session.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/marshal.hpp>

#include "core/base/secrets.hpp"

namespace sluice {
namespace {

using marshal::Arena;
using marshal::array_to_c;
using marshal::from_c;
using marshal::pointer_to_c;

/// A server may quote any part of a statement in its error.
Error without_secrets(const Error& error) {
  Error clean{error.kind, scrub_excerpt(error.what()), error.native_code};
  clean.statement = error.statement;
  clean.option = error.option;
  return clean;
}

void check(SluiceStatus status) {
  if (status != nullptr) throw without_secrets(from_c(status));
}

/// An adapter may stop after the first part, so one that lacks `publish_parts` is given just that.
Publish first_part(const Parts& parts) {
  const Part& part = parts.parts.at(0);
  Publish publish{.commit = parts.commit,
                  .target = parts.target,
                  .remove = part.remove,
                  .columns = parts.columns,
                  .query = part.query};
  publish.commit.entries.resize(part.entry_count);
  return publish;
}

/// Rethrows the source's own error if it has one, since its kind is lost on the way through the adapter.
template <class Send>
auto sending(std::unique_ptr<RowStream> rows, const Send& send) {
  const auto source_error = std::make_shared<std::optional<Error>>();
  auto stream = export_stream(std::move(rows), [source_error](const Error& error) { *source_error = error; });
  try {
    return send(stream.get());
  } catch (const Error&) {
    if (*source_error) throw Error{**source_error};
    throw;
  }
}

class PluginSession final : public Session {
 public:
  PluginSession(const SluiceAdapter& api, const Options& options, OpenLink open_link, VirtualTables virtual_tables)
      : api_{api},
        open_link_{std::move(open_link)},
        links_{marshal::to_c(open_link_)},
        virtual_tables_{std::move(virtual_tables)} {
    const SluiceOption* const given = array_to_c(arguments_, options.entries);
    const std::size_t count = options.entries.size();
    check(open_link_ ? api_.connect_over(&links_, given, count, &handle_) : api_.connect(given, count, &handle_));
  }
  PluginSession(const PluginSession&) = delete;
  PluginSession& operator=(const PluginSession&) = delete;
  ~PluginSession() override { api_.disconnect(handle_); }

  void cancel() noexcept override {
    if (api_.cancel != nullptr) api_.cancel(handle_);
  }
  Capabilities capabilities() override {
    if (api_.session_capabilities == nullptr) return from_c(api_.capabilities);
    return ask<SluiceCapabilities>(api_.session_capabilities);
  }
  void label(const Label& label) override {
    if (api_.label != nullptr) call(api_.label, in(label));
  }

  std::string relation_sql(const Relation& relation) override {
    if (VirtualTable* table = find_virtual(relation)) return formatted("(\n{}\n)", table->query(*this, {relation}));
    return ask<char>(api_.relation_sql, in(relation));
  }
  std::string literal_sql(const Column& type, const std::string& value) override {
    return ask<char>(api_.literal_sql, in(type), value.c_str());
  }
  std::string select_sql(const Select& select) override {
    VirtualTable* const table = find_virtual(select.relation);
    if (table == nullptr) return ask<char>(api_.select_sql, in(select));
    return select_sql({{}, table->query(*this, select), select.columns, select.where, select.shape, select.alarm});
  }
  std::string checksums_sql(const Checksums& checksums) override {
    Checksums asked = checksums;
    if (VirtualTable* table = find_virtual(asked.relation))
      asked.query = table->query(*this, {.relation = asked.relation, .where = asked.where});
    return ask<char>(api_.checksums_sql, in(asked));
  }
  std::string change_stamp(const Relation& relation) override {
    if (VirtualTable* table = find_virtual(relation)) return table->change_stamp(*this);
    return ask<char>(api_.change_stamp, in(relation));
  }
  std::vector<Watch> watch(const std::vector<Relation>& relations, WatchExtras extras) override {
    std::vector<Relation> real = relations;
    std::erase_if(real, [&](const Relation& relation) { return virtual_tables_.contains(relation); });
    std::vector<Watch> watches;
    if (!real.empty())
      watches = ask_many<SluiceWatch>(api_.watch, array_to_c(arguments_, real), real.size(), extras.sum());
    if (watches.size() != real.size()) throw Error{ErrorKind::fatal, "the adapter did not watch each table"};
    for (const auto& [at, relation] : std::views::enumerate(relations)) {
      if (VirtualTable* table = find_virtual(relation)) watches.insert(watches.begin() + at, table->watch(*this));
    }
    return watches;
  }
  SessionFacts describe_session() override { return ask<SluiceSessionFacts>(api_.describe_session); }
  std::string cast_sql(const std::string& expression, const Column& type) override {
    return api_.cast_sql == nullptr ? Session::cast_sql(expression, type)
                                    : ask<char>(api_.cast_sql, expression.c_str(), in(type));
  }
  std::vector<std::string> swap_sql(const Replace& replace) override {
    return api_.swap_sql == nullptr ? Session::swap_sql(replace) : ask_many<const char*>(api_.swap_sql, in(replace));
  }
  bool scans_whole_table(const Relation& relation, const std::string& column) override {
    if (VirtualTable* table = find_virtual(relation)) return table->is_scanned_for(*this, column);
    return api_.scans_whole_table != nullptr && ask_count(api_.scans_whole_table, in(relation), column.c_str()) != 0;
  }
  std::string hold_snapshot() override { return ask<char>(api_.hold_snapshot); }
  void end_snapshot() override { call(api_.end_snapshot); }

  std::vector<Table> list_tables(const Relation& schema) override {
    return ask_many<SluiceTable>(api_.list_tables, in(schema));
  }
  Table describe_table(const Relation& relation) override {
    if (VirtualTable* table = find_virtual(relation))
      return {.name = relation.name, .kind = TableKind::view, .columns = table->columns(*this)};
    return ask<SluiceTable>(api_.describe_table, in(relation));
  }
  std::vector<Table> describe_tables(const std::vector<Relation>& relations, Detail detail) override {
    const auto is_virtual = [&](const Relation& relation) { return virtual_tables_.contains(relation); };
    if (api_.describe_tables == nullptr || std::ranges::any_of(relations, is_virtual))
      return Session::describe_tables(relations, detail);
    return ask_many<SluiceTable>(api_.describe_tables, array_to_c(arguments_, relations), relations.size(),
                                 static_cast<std::int32_t>(detail));
  }
  std::vector<std::string> primary_key(const Relation& relation) override {
    if (api_.primary_key == nullptr || virtual_tables_.contains(relation)) return {};
    return ask_many<const char*>(api_.primary_key, in(relation));
  }
  std::vector<Column> describe_query(const std::string& query) override {
    return ask_many<SluiceColumn>(api_.describe_query, query.c_str());
  }

  std::int64_t execute(const std::string& sql) override { return ask_count(api_.execute, sql.c_str()); }
  Rows fetch(const std::string& query) override { return ask<SluiceRows>(api_.fetch, query.c_str()); }

  std::unique_ptr<RowStream> query(const std::string& query) override {
    Owned<ArrowArrayStream> stream;
    call(api_.query, query.c_str(), stream.get());
    return import_stream(std::move(stream), [this](const std::string& message) {
      const SluiceStatus status = api_.stream_error != nullptr ? api_.stream_error(handle_) : nullptr;
      return without_secrets(status != nullptr ? from_c(status) : Error{ErrorKind::fatal, message});
    });
  }

  std::int64_t load(const Relation& relation, std::unique_ptr<RowStream> rows) override {
    return sending(std::move(rows),
                   [&](ArrowArrayStream* stream) { return ask_count(api_.load, in(relation), stream); });
  }

  void create_schema(const Relation& schema) override { call(api_.create_schema, in(schema)); }
  void create_table(const TableSpec& spec) override { call(api_.create_table, in(spec)); }
  void create_view(const Relation& relation, const std::string& query) override {
    call(api_.create_view, in(relation), query.c_str());
  }
  void alter_table(const Relation& table, Alteration alteration, const Column& column) override {
    call(api_.alter_table, in(table), static_cast<std::int32_t>(alteration), in(column));
  }
  void drop(const std::vector<Relation>& relations, TableKind kind) override {
    call(api_.drop, array_to_c(arguments_, relations), relations.size(), static_cast<std::int32_t>(kind));
  }
  std::int64_t stage(const TableSpec& spec) override { return ask_count(api_.stage, in(spec)); }
  Published publish(const Publish& publish) override { return ask<SluicePublished>(api_.publish, in(publish)); }
  std::vector<Published> publish_parts(const Parts& parts) override {
    if (api_.publish_parts == nullptr) return {publish(first_part(parts))};
    return ask_many<SluicePublished>(api_.publish_parts, in(parts));
  }
  Published publish_stream(const Publish& publish, std::unique_ptr<RowStream> rows) override {
    return sending(std::move(rows), [&](ArrowArrayStream* stream) {
      return ask<SluicePublished>(api_.publish_stream, in(publish), stream);
    });
  }
  void replace(const Replace& replace) override { call(api_.replace, in(replace)); }

  Lease read_lease(const Relation& fence) override { return ask<SluiceLease>(api_.read_lease, in(fence)); }
  void take_lease(const Lease& seen, const Lease& wanted) override { call(api_.take_lease, in(seen), in(wanted)); }
  void renew_lease(const Lease& lease) override { call(api_.renew_lease, in(lease)); }
  void release_lease(const Lease& lease) override { call(api_.release_lease, in(lease)); }
  void recover(const std::string& invocation_id) override {
    if (api_.recover != nullptr) call(api_.recover, invocation_id.c_str());
  }

  void create_ledger(const Relation& ledger) override { call(api_.create_ledger, in(ledger)); }
  std::vector<LedgerEntry> read_ledger(const Relation& ledger, const std::vector<std::string>& models) override {
    return ask_many<SluiceLedgerEntry>(api_.read_ledger, in(ledger), array_to_c(arguments_, models), models.size());
  }

  void rehearse(const Publish& publish) override { call(api_.rehearse, in(publish)); }
  void end_rehearsal() override { call(api_.end_rehearsal); }

  void configure(const TableSpec& spec, TableKind kind) override {
    call(api_.configure, in(spec), static_cast<std::int32_t>(kind));
  }
  void run_post_hook(const Relation& table, const std::string& sql, const std::string& place) override {
    if (api_.run_post_hook == nullptr) return Session::run_post_hook(table, sql, place);
    call(api_.run_post_hook, in(table), sql.c_str(), place.c_str());
  }
  std::vector<std::string> take_warnings() override {
    return api_.take_warnings == nullptr ? Session::take_warnings() : ask_many<const char*>(api_.take_warnings);
  }

 private:
  [[nodiscard]] VirtualTable* find_virtual(const Relation& relation) const {
    const auto found = virtual_tables_.find(relation);
    return found != virtual_tables_.end() ? found->second.get() : nullptr;
  }

  template <class T>
  auto in(const T& argument) -> decltype(pointer_to_c(std::declval<Arena&>(), argument)) {
    return pointer_to_c(arguments_, argument);
  }

  template <class Function, class... Args>
  void call(Function function, Args... arguments) {
    const Arena freed_after_the_call = std::exchange(arguments_, {});
    if (function == nullptr) {
      throw Error{ErrorKind::unsupported, "the adapter does not offer this operation; rebuild it with the current SDK"};
    }
    check(function(handle_, arguments...));
  }

  template <class Struct, class Function, class... Args>
  auto ask(Function function, Args... arguments) -> decltype(from_c(std::declval<const Struct*>())) {
    const Struct* result = nullptr;
    call(function, arguments..., &result);
    return from_c(result);
  }

  template <class Struct, class Function, class... Args>
  auto ask_many(Function function, Args... arguments) -> decltype(from_c(std::declval<const Struct*>(), 0)) {
    const Struct* results = nullptr;
    std::size_t count = 0;
    call(function, arguments..., &results, &count);
    return from_c(results, count);
  }

  template <class Function, class... Args>
  std::int64_t ask_count(Function function, Args... arguments) {
    std::int64_t count = 0;
    call(function, arguments..., &count);
    return count;
  }

  SluiceAdapter api_;
  OpenLink open_link_;
  SluiceLinks links_;
  VirtualTables virtual_tables_;
  SluiceSession* handle_ = nullptr;
  Arena arguments_;
};

}  // namespace

std::unique_ptr<Session> open_plugin_session(const SluiceAdapter& api, const Options& options, OpenLink open_link,
                                             VirtualTables virtual_tables) {
  return std::make_unique<PluginSession>(api, options, std::move(open_link), std::move(virtual_tables));
}

}  // namespace sluice
