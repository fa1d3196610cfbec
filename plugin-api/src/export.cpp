// The adapter's side of the ABI: C functions that forward to a Session.

#include <sluice/sdk/adapter.hpp>
#include <sluice/sdk/marshal.hpp>

#include "plugin-api/src/sql_session.hpp"

struct SluiceSession {
  std::unique_ptr<sluice::Session> session;
  std::optional<sluice::Error> stream_error;
};

namespace sluice {
namespace {

using marshal::Arena;
using marshal::from_c;

// Each adapter links its own copy of the SDK, so there is one of these to a library.
const Adapter* exported_adapter = nullptr;

thread_local Arena last_reply;

/// Runs `work`, and keeps what it puts in the arena, or its error, until this thread's next call.
SluiceStatus guard(const std::function<void(Arena&)>& work) noexcept {
  Arena reply;
  SluiceStatus status = nullptr;
  const auto fail = [&](const Error& error) { status = marshal::pointer_to_c(reply, reply.keep(error)); };
  try {
    work(reply);
  } catch (const Error& error) {
    fail(error);
  } catch (const std::exception& error) {
    fail({ErrorKind::fatal, error.what()});
  } catch (...) {
    fail({ErrorKind::fatal, "the adapter threw something that is not an exception"});
  }
  last_reply = std::move(reply);
  return status;
}

template <class Work>
SluiceStatus act(const Work& work) noexcept {
  return guard([&](Arena&) { work(); });
}

template <class Struct, class Work>
SluiceStatus answer(const Struct** out, const Work& work) noexcept {
  return guard([&](Arena& reply) {
    const auto& value = reply.keep(work());
    if constexpr (std::is_same_v<Struct, char>) {
      *out = value.c_str();
    } else {
      *out = marshal::pointer_to_c(reply, value);
    }
  });
}

template <class Struct, class Work>
SluiceStatus answer(const Struct** out, size_t* count, const Work& work) noexcept {
  return guard([&](Arena& reply) {
    const auto& values = reply.keep(work());
    *out = marshal::array_to_c(reply, values);
    *count = values.size();
  });
}

std::unique_ptr<RowStream> take_over(ArrowArrayStream* stream) {
  return import_stream(Owned{*stream}, [](const std::string& text) { return Error{ErrorKind::fatal, text}; });
}

void add_session_calls(SluiceAdapter& api) {
  api.connect = [](const SluiceOption* options, size_t count, SluiceSession** out) {
    return act([&] { *out = new SluiceSession{open_sql_session(*exported_adapter, {from_c(options, count)}), {}}; });
  };
  api.disconnect = [](SluiceSession* s) { delete s; };
  api.cancel = [](SluiceSession* s) { s->session->cancel(); };
  api.session_capabilities = [](SluiceSession* s, const SluiceCapabilities** out) {
    return answer(out, [&] { return s->session->capabilities(); });
  };
  api.label = [](SluiceSession* s, const SluiceLabel* label) { return act([&] { s->session->label(from_c(label)); }); };
  api.take_warnings = [](SluiceSession* s, const char* const** out, size_t* count) {
    return answer(out, count, [&] { return s->session->take_warnings(); });
  };
  api.relation_sql = [](SluiceSession* s, const SluiceRelation* relation, const char** out) {
    return answer(out, [&] { return s->session->relation_sql(from_c(relation)); });
  };
  api.literal_sql = [](SluiceSession* s, const SluiceColumn* type, const char* value, const char** out) {
    return answer(out, [&] { return s->session->literal_sql(from_c(type), from_c(value)); });
  };
  api.select_sql = [](SluiceSession* s, const SluiceSelect* select, const char** out) {
    return answer(out, [&] { return s->session->select_sql(from_c(select)); });
  };
  api.checksums_sql = [](SluiceSession* s, const SluiceChecksums* checksums, const char** out) {
    return answer(out, [&] { return s->session->checksums_sql(from_c(checksums)); });
  };
  api.cast_sql = [](SluiceSession* s, const char* expression, const SluiceColumn* type, const char** out) {
    return answer(out, [&] { return s->session->cast_sql(from_c(expression), from_c(type)); });
  };
  api.sql_rules = [](const SluiceOption* options, size_t count, const SluiceSqlRules** out) {
    return guard([&](Arena& reply) {
      const auto& rules_for = exported_adapter->sql_rules;
      const std::optional<SqlRules> rules = rules_for ? rules_for({from_c(options, count)}) : std::nullopt;
      *out = rules ? marshal::pointer_to_c(reply, *rules) : nullptr;
    });
  };
}

void add_row_calls(SluiceAdapter& api) {
  api.hold_snapshot = [](SluiceSession* s, const char** out) {
    return answer(out, [&] { return s->session->hold_snapshot(); });
  };
  api.end_snapshot = [](SluiceSession* s) { return act([&] { s->session->end_snapshot(); }); };
  api.scans_whole_table = [](SluiceSession* s, const SluiceRelation* relation, const char* column, int64_t* out) {
    return act([&] { *out = s->session->scans_whole_table(from_c(relation), from_c(column)) ? 1 : 0; });
  };
  api.execute = [](SluiceSession* s, const char* sql, int64_t* rows) {
    return act([&] { *rows = s->session->execute(from_c(sql)); });
  };
  api.fetch = [](SluiceSession* s, const char* query, const SluiceRows** out) {
    return answer(out, [&] { return s->session->fetch(from_c(query)); });
  };
  api.query = [](SluiceSession* s, const char* query, ArrowArrayStream* out) {
    return act([&] {
      s->stream_error.reset();
      *out =
          export_stream(s->session->query(from_c(query)), [s](const Error& error) { s->stream_error = error; }).take();
    });
  };
  api.stream_error = [](SluiceSession* s) {
    return act([&] {
      if (s->stream_error) throw Error{*s->stream_error};
    });
  };
  api.load = [](SluiceSession* s, const SluiceRelation* relation, ArrowArrayStream* stream, int64_t* rows) {
    return act([&] { *rows = s->session->load(from_c(relation), take_over(stream)); });
  };
}

void add_table_calls(SluiceAdapter& api) {
  api.list_tables = [](SluiceSession* s, const SluiceRelation* schema, const SluiceTable** out, size_t* count) {
    return answer(out, count, [&] { return s->session->list_tables(from_c(schema)); });
  };
  api.describe_table = [](SluiceSession* s, const SluiceRelation* relation, const SluiceTable** out) {
    return answer(out, [&] { return s->session->describe_table(from_c(relation)); });
  };
  api.describe_tables = [](SluiceSession* s, const SluiceRelation* relations, size_t count, int32_t detail,
                           const SluiceTable** out, size_t* out_count) {
    return answer(out, out_count,
                  [&] { return s->session->describe_tables(from_c(relations, count), Detail{detail}); });
  };
  api.primary_key = [](SluiceSession* s, const SluiceRelation* relation, const char* const** out, size_t* count) {
    return answer(out, count, [&] { return s->session->primary_key(from_c(relation)); });
  };
  api.change_stamp = [](SluiceSession* s, const SluiceRelation* relation, const char** out) {
    return answer(out, [&] { return s->session->change_stamp(from_c(relation)); });
  };
  api.watch = [](SluiceSession* s, const SluiceRelation* relations, size_t count, int32_t extras,
                 const SluiceWatch** out, size_t* out_count) {
    return answer(out, out_count, [&] { return s->session->watch(from_c(relations, count), WatchExtras::of(extras)); });
  };
  api.describe_session = [](SluiceSession* s, const SluiceSessionFacts** out) {
    return answer(out, [&] { return s->session->describe_session(); });
  };
  api.describe_query = [](SluiceSession* s, const char* query, const SluiceColumn** out, size_t* count) {
    return answer(out, count, [&] { return s->session->describe_query(from_c(query)); });
  };
  api.create_schema = [](SluiceSession* s, const SluiceRelation* schema) {
    return act([&] { s->session->create_schema(from_c(schema)); });
  };
  api.create_table = [](SluiceSession* s, const SluiceTableSpec* spec) {
    return act([&] { s->session->create_table(from_c(spec)); });
  };
  api.create_view = [](SluiceSession* s, const SluiceRelation* relation, const char* query) {
    return act([&] { s->session->create_view(from_c(relation), from_c(query)); });
  };
  api.alter_table = [](SluiceSession* s, const SluiceRelation* table, int32_t alteration, const SluiceColumn* column) {
    return act([&] { s->session->alter_table(from_c(table), Alteration{alteration}, from_c(column)); });
  };
  api.drop = [](SluiceSession* s, const SluiceRelation* relations, size_t count, int32_t kind) {
    return act([&] { s->session->drop(from_c(relations, count), TableKind{kind}); });
  };
  api.stage = [](SluiceSession* s, const SluiceTableSpec* spec, int64_t* rows) {
    return act([&] { *rows = s->session->stage(from_c(spec)); });
  };
  api.publish = [](SluiceSession* s, const SluicePublish* publish, const SluicePublished** out) {
    return answer(out, [&] { return s->session->publish(from_c(publish)); });
  };
  api.publish_parts = [](SluiceSession* s, const SluiceParts* parts, const SluicePublished** out, size_t* count) {
    return answer(out, count, [&] { return s->session->publish_parts(from_c(parts)); });
  };
  api.publish_stream = [](SluiceSession* s, const SluicePublish* publish, ArrowArrayStream* stream,
                          const SluicePublished** out) {
    return answer(out, [&] { return s->session->publish_stream(from_c(publish), take_over(stream)); });
  };
  api.replace = [](SluiceSession* s, const SluiceReplace* replace) {
    return act([&] { s->session->replace(from_c(replace)); });
  };
  api.swap_sql = [](SluiceSession* s, const SluiceReplace* replace, const char* const** out, size_t* count) {
    return answer(out, count, [&] { return s->session->swap_sql(from_c(replace)); });
  };
  api.configure = [](SluiceSession* s, const SluiceTableSpec* spec, int32_t kind) {
    return act([&] { s->session->configure(from_c(spec), TableKind{kind}); });
  };
  api.run_post_hook = [](SluiceSession* s, const SluiceRelation* table, const char* sql, const char* place) {
    return act([&] { s->session->run_post_hook(from_c(table), from_c(sql), from_c(place)); });
  };
  api.rehearse = [](SluiceSession* s, const SluicePublish* publish) {
    return act([&] { s->session->rehearse(from_c(publish)); });
  };
  api.end_rehearsal = [](SluiceSession* s) { return act([&] { s->session->end_rehearsal(); }); };
}

void add_state_calls(SluiceAdapter& api) {
  api.read_lease = [](SluiceSession* s, const SluiceRelation* fence, const SluiceLease** out) {
    return answer(out, [&] { return s->session->read_lease(from_c(fence)); });
  };
  api.take_lease = [](SluiceSession* s, const SluiceLease* seen, const SluiceLease* wanted) {
    return act([&] { s->session->take_lease(from_c(seen), from_c(wanted)); });
  };
  api.renew_lease = [](SluiceSession* s, const SluiceLease* lease) {
    return act([&] { s->session->renew_lease(from_c(lease)); });
  };
  api.release_lease = [](SluiceSession* s, const SluiceLease* lease) {
    return act([&] { s->session->release_lease(from_c(lease)); });
  };
  api.recover = [](SluiceSession* s, const char* invocation_id) {
    return act([&] { s->session->recover(from_c(invocation_id)); });
  };
  api.create_ledger = [](SluiceSession* s, const SluiceRelation* ledger) {
    return act([&] { s->session->create_ledger(from_c(ledger)); });
  };
  api.read_ledger = [](SluiceSession* s, const SluiceRelation* ledger, const char* const* models, size_t model_count,
                       const SluiceLedgerEntry** out, size_t* count) {
    return answer(out, count, [&] { return s->session->read_ledger(from_c(ledger), from_c(models, model_count)); });
  };
}

SluiceStatus connect_over_links(const SluiceLinks* links, const SluiceOption* given, size_t count,
                                SluiceSession** out) {
  return act([&] {
    Adapter adapter = *exported_adapter;
    adapter.connect = [open = from_c(links)](const Options&) { return exported_adapter->connect_over(open()); };
    Options options{from_c(given, count)};
    options.set("linked", "true");
    *out = new SluiceSession{open_sql_session(adapter, options), {}};
  });
}

SluiceAdapter make_api(Arena& arena, const Adapter& adapter) {
  exported_adapter = &adapter;
  SluiceAdapter api{.size = sizeof(SluiceAdapter),
                    .abi_version = SLUICE_ABI_VERSION,
                    .name = adapter.name.c_str(),
                    .summary = adapter.summary.c_str(),
                    .capabilities = marshal::pointer_to_c(arena, adapter.capabilities),
                    .options = marshal::array_to_c(arena, adapter.options),
                    .option_count = adapter.options.size(),
                    .model_options = marshal::array_to_c(arena, adapter.model_options),
                    .model_option_count = adapter.model_options.size()};
  add_session_calls(api);
  add_row_calls(api);
  add_table_calls(api);
  add_state_calls(api);
  if (adapter.connect_over) api.connect_over = connect_over_links;
  return api;
}

}  // namespace

const SluiceAdapter* export_adapter(Adapter (*describe)()) noexcept {
  try {
    static Arena for_ever;
    static const SluiceAdapter api = make_api(for_ever, for_ever.keep(describe()));
    return &api;
  } catch (...) {
    return nullptr;
  }
}

}  // namespace sluice
