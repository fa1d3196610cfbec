/* An adapter in plain C, which has only a few of the operations. */

#include <string.h>

#include <sluice/adapter.h>

struct SluiceSession {
  const char* greeting;
};

static SluiceStatus open_session(const SluiceOption* options, size_t count, SluiceSession** session) {
  static SluiceSession only = {"unset"};
  for (size_t i = 0; i < count; ++i) {
    if (strcmp(options[i].key, "polite") == 0) only.greeting = "good day";
  }
  *session = &only;
  return NULL;
}

static void close_session(SluiceSession* session) { (void)session; }

static SluiceStatus describe_query(SluiceSession* session, const char* query, const SluiceColumn** out, size_t* count) {
  static const SluiceColumn columns[] = {{.name = "id", .kind = SLUICE_TYPE_INTEGER, .length = 32},
                                         {.name = "day", .kind = SLUICE_TYPE_DATE},
                                         {.name = "note", .kind = SLUICE_TYPE_TEXT}};
  (void)session;
  (void)query;
  *out = columns;
  *count = sizeof columns / sizeof *columns;
  return NULL;
}

static SluiceStatus fetch(SluiceSession* session, const char* query, const SluiceRows** out) {
  static const SluiceError busy = {sizeof busy, SLUICE_ERROR_LOCK, 42, "busy", "the statement", NULL};
  static const char* cells[2];
  static const SluiceRows rows = {sizeof rows, cells, 1, 2};
  if (strcmp(query, "fail") == 0) return &busy;
  cells[0] = session->greeting;
  *out = &rows;
  return NULL;
}

const SluiceAdapter* sluice_adapter_entry(int32_t host_abi_version) {
  static const SluiceCapabilities capabilities = {
      .microbatch_concurrency = 1, .delete_lock = SLUICE_LOCK_ROW, .max_sessions = 7};
  static const SluiceAdapter adapter = {.size = sizeof adapter,
                                        .abi_version = SLUICE_ABI_VERSION,
                                        .name = "plain",
                                        .capabilities = &capabilities,
                                        .connect = open_session,
                                        .disconnect = close_session,
                                        .describe_query = describe_query,
                                        .fetch = fetch};
  (void)host_abi_version;
  return &adapter;
}
