#include "core/ledger/storage.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

#include <nlohmann/json.hpp>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

#include "core/ledger/fields.hpp"
#include "core/ledger/old_formats.hpp"

namespace {

using nlohmann::json;
using sluice::stored::fields;

template <class T>
concept HasFields = !std::is_null_pointer_v<decltype(fields<T>)>;

}  // namespace

namespace nlohmann {

template <>
struct adl_serializer<sluice::Instant> {
  static void to_json(json& out, sluice::Instant time) { out = time.time_since_epoch().count(); }
  static void from_json(const json& in, sluice::Instant& time) {
    time = sluice::Instant{std::chrono::seconds{in.get<std::int64_t>()}};
  }
};

template <>
struct adl_serializer<sluice::Seconds> {
  static void to_json(json& out, sluice::Seconds time) {
    out = std::chrono::round<std::chrono::milliseconds>(time).count();
  }
  static void from_json(const json& in, sluice::Seconds& time) {
    time = std::chrono::milliseconds{in.get<std::int64_t>()};
  }
};

template <>
struct adl_serializer<sluice::Fingerprint> {
  static void to_json(json& out, const sluice::Fingerprint& tokens) { out = tokens.text(); }
  static void from_json(const json& in, sluice::Fingerprint& tokens) {
    tokens = sluice::Fingerprint{in.get<std::string>()};
  }
};

/// A field that has its default value is left out.
template <HasFields T>
struct adl_serializer<T> {
  static void to_json(json& out, const T& value) {
    if constexpr (std::is_enum_v<T>) {
      out = fields<T>.at(static_cast<std::size_t>(value));
    } else {
      static const T defaults{};
      out = json::object();
      const auto write = [&](const auto& field) {
        if (value.*field.member != defaults.*field.member) out[field.name] = value.*field.member;
      };
      std::apply([&](const auto&... each) { (write(each), ...); }, fields<T>);
    }
  }

  static void from_json(const json& in, T& value) {
    if constexpr (std::is_enum_v<T>) {
      const auto name = std::ranges::find(fields<T>, in.get<std::string>());
      if (name == fields<T>.end()) throw std::invalid_argument{"unknown value " + in.dump()};
      value = static_cast<T>(name - fields<T>.begin());
    } else {
      const auto read = [&](const auto& field) {
        if (const auto found = in.find(field.name); found != in.end()) found->get_to(value.*field.member);
      };
      std::apply([&](const auto&... each) { (read(each), ...); }, fields<T>);
    }
  }
};

template <class T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) { value = in.get<T>(); }
};

template <>
struct adl_serializer<sluice::IntervalSet> {
  static void to_json(json& out, const sluice::IntervalSet& set) { out = set.intervals(); }
  static void from_json(const json& in, sluice::IntervalSet& set) {
    for (const json& interval : in) set.add(interval.get<sluice::Interval>());
  }
};

template <>
struct adl_serializer<sluice::Coverage> {
  static void to_json(json& out, const sluice::Coverage& loads) { out = loads.runs(); }
  static void from_json(const json& in, sluice::Coverage& loads) {
    for (const json& run : in) loads.set(run.get<sluice::LoadRun>());
  }
};

}  // namespace nlohmann

namespace sluice {
namespace {

/// In the order of Record's alternatives.
constexpr auto record_kinds =
    std::to_array<std::string_view>({"publication", "invalidation", "rebuild", "claim", "settlement", "hint"});
constexpr std::string_view checkpoint_kind = "checkpoint";
constexpr std::string_view request_kind = "request";
constexpr auto observation_kinds =
    std::to_array<std::string_view>({"built", "changes", "outcome", "run", "reminders", "saved"});
constexpr std::string_view continued_kind = "continued";

// The column takes 8,000 characters. Escaping can double a piece of a longer record.
constexpr std::size_t longest_body = 7'900;
constexpr std::size_t piece_length = longest_body / 2;

std::string ascii(const json& value) { return value.dump(-1, ' ', true, json::error_handler_t::replace); }

template <class T>
void copy(const T& from, T& to) {
  to = from;
}
void copy(Instant time, std::int64_t& seconds) { seconds = time.time_since_epoch().count(); }
void copy(std::int64_t seconds, Instant& time) { time = Instant{std::chrono::seconds{seconds}}; }

/// Calls `pair` with each field of the record that has a column of its own, and that column.
template <class T>
void pair_columns(T& record, auto& entry, const auto& pair) {
  if constexpr (requires { record.build; }) pair(record.build, entry.build);
  if constexpr (std::same_as<T, RebuildStep>) pair(record.definition, entry.definition);
  if constexpr (requires { record.window; }) {
    pair(record.window.start, entry.window_start);
    pair(record.window.end, entry.window_end);
  }
  if constexpr (std::same_as<T, Publication>) {
    pair(record.partition, entry.partition);
    pair(record.rows, entry.rows);
    pair(record.load.definition, entry.definition);
  }
}

template <class T>
void add(Entries& entries, std::string_view kind, T record, const Signature& signature) {
  const LedgerEntry blank{.format_version = ledger_format_version,
                          .model = signature.model,
                          .kind = std::string{continued_kind},
                          .request = signature.request};
  LedgerEntry entry = blank;
  entry.kind = kind;
  pair_columns(record, entry, [](auto& field, auto& column) { copy(std::exchange(field, {}), column); });

  const auto add_entry = [&](std::string_view name, const std::string& value) {
    entry.inputs = formatted(R"({{"epoch":{},"n":{},"{}":{}}})", signature.epoch, entries.size(), name, value);
    entries.push_back(std::exchange(entry, blank));
  };
  const std::string text = ascii(record);
  if (text.size() <= longest_body) return add_entry("record", text);
  for (std::size_t at = 0; at < text.size(); at += piece_length)
    add_entry("text", ascii(text.substr(at, piece_length)));
}

/// Takes a literal and then a number off the text.
std::int64_t take_number(std::string_view& text, std::string_view before) {
  std::int64_t number = 0;
  if (!text.starts_with(before)) throw std::invalid_argument{formatted("no {}", before)};
  text.remove_prefix(before.size());
  const char* const start = std::to_address(text.begin());
  text.remove_prefix(static_cast<std::size_t>(std::from_chars(start, std::to_address(text.end()), number).ptr - start));
  return number;
}

/// An entry, of which only as much has been read as is needed to put it in order.
struct Stored {
  explicit Stored(const LedgerEntry& row)
      : entry{&row},
        rest{row.inputs},
        epoch{take_number(rest, R"({"epoch":)")},
        position{take_number(rest, R"(,"n":)")} {}

  const LedgerEntry* entry;
  std::string_view rest;
  ClaimEpoch epoch;
  std::int64_t position;
};

/// A record's entries: its own, and those that continue it.
using Pieces = std::span<const Stored>;

template <class T>
T decode(Pieces pieces) {
  const json first = json::parse(pieces.front().entry->inputs);
  if (first.contains("record")) return first.at("record").get<T>();
  std::string text;
  for (const Stored& piece : pieces) text += json::parse(piece.entry->inputs).at("text").get<std::string>();
  return json::parse(text).get<T>();
}

template <std::size_t index = 0>
Record decode_record(Pieces pieces) {
  const std::string& kind = pieces.front().entry->kind;
  if constexpr (index == record_kinds.size()) {
    throw std::invalid_argument{formatted("unknown kind `{}`", kind)};
  } else {
    if (kind != record_kinds[index]) return decode_record<index + 1>(pieces);
    return decode<std::variant_alternative_t<index, Record>>(pieces);
  }
}

/// Calls `read_old` once with the entries of older formats, which come first, and then `read` with each other record.
void read_in_order(std::span<const LedgerEntry> entries, const auto& read_old, const auto& read) try {
  Entries old;
  std::vector<Stored> records;
  for (const LedgerEntry& entry : entries) {
    if (entry.format_version > ledger_format_version) {
      throw Error{ErrorKind::fatal, formatted("the ledger of {} has format version {}, and this Sluice reads up to "
                                              "version {}; upgrade Sluice",
                                              entry.model, entry.format_version, ledger_format_version)};
    }
    if (entry.format_version < ledger_format_version) {
      old.push_back(entry);
    } else {
      records.emplace_back(entry);
    }
  }
  if (!old.empty()) read_old(old);

  std::ranges::sort(records, {},
                    [](const Stored& each) { return std::tuple{each.epoch, each.entry->sequence, each.position}; });
  const auto continues = [](const Stored& /*before*/, const Stored& each) {
    return each.entry->kind == continued_kind;
  };
  for (const Pieces pieces : records | std::views::chunk_by(continues)) read(pieces);
} catch (const Error&) {
  throw;
} catch (const std::exception& error) {
  throw Error{ErrorKind::fatal, formatted("the ledger of {0} has an entry that Sluice did not write ({1}); put it back "
                                          "as it was, or delete the entries of {0} and run `sluice adopt`",
                                          entries.front().model, error.what())};
}

}  // namespace

void add_entries(Entries& entries, const Records& records, const Signature& signature) {
  for (const Record& record : records)
    std::visit([&](const auto& each) { add(entries, record_kinds.at(record.index()), each, signature); }, record);
}

void add_checkpoint(Entries& entries, const History& history, const Signature& signature) {
  add(entries, checkpoint_kind, history, signature);
}

void add_request(Entries& entries, const StoredRequest& request) {
  add(entries, request_kind, request, {std::string{requests_key}, request.id, request.epoch});
}

void add_observation(Entries& entries, const Observation& record, const Signature& signature) {
  std::visit([&](const auto& each) { add(entries, observation_kinds.at(record.index()), each, signature); }, record);
}

template <class T>
std::vector<T> observations(std::span<const LedgerEntry> entries) {
  std::vector<T> all;
  read_in_order(entries, [](const Entries&) {}, [&](Pieces pieces) { all.push_back(decode<T>(pieces)); });
  return all;
}
template std::vector<BuildRecord> observations(std::span<const LedgerEntry>);
template std::vector<ChangeLog> observations(std::span<const LedgerEntry>);
template std::vector<LastOutcome> observations(std::span<const LedgerEntry>);
template std::vector<RunNote> observations(std::span<const LedgerEntry>);
template std::vector<Reminders> observations(std::span<const LedgerEntry>);
template std::vector<SavedRows> observations(std::span<const LedgerEntry>);

History replay(std::span<const LedgerEntry> entries) {
  History history;
  History::Storage storage{.entries = entries.size()};
  const auto read_old = [&](const Entries& old) {
    history = replay_old_formats(old);
    storage.has_old_format = true;
  };
  Record record;
  Pieces decoded;
  read_in_order(entries, read_old, [&](Pieces pieces) {
    const auto& [entry, rest, epoch, position] = pieces.front();
    if (entry->kind == checkpoint_kind) {
      history = decode<History>(pieces);
      history.newest = epoch;
      storage.of_checkpoint = pieces.size();
      return;
    }
    // The batches of a backfill differ only in their columns, so most need no parsing.
    const bool is_same =
        decoded.size() == 1 && decoded.front().rest == rest && decoded.front().entry->kind == entry->kind;
    if (!is_same) record = decode_record(decoded = pieces);
    std::visit(
        [&](auto& each) { pair_columns(each, *entry, [](auto& field, const auto& column) { copy(column, field); }); },
        record);
    history.apply(record, {.request = entry->request, .epoch = epoch});
  });
  history.storage = storage;
  return history;
}

RequestLog replay_requests(std::span<const LedgerEntry> entries) {
  RequestLog log;
  const auto read_old = [&](const Entries& old) { log = replay_old_requests(old); };
  read_in_order(entries, read_old, [&](Pieces pieces) {
    auto request = decode<StoredRequest>(pieces);
    std::tie(request.id, request.epoch) = std::tie(pieces.front().entry->request, pieces.front().epoch);
    log.apply(std::move(request));
  });
  return log;
}

}  // namespace sluice
