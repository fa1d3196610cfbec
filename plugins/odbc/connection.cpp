#include "plugins/odbc/connection.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include <sluice/odbc/connection.hpp>
#include <sluice/sdk/text.hpp>

#include "plugins/odbc/file_dialect.hpp"
#include "plugins/odbc/source_dialect.hpp"
#include "plugins/odbc/sql_pattern.hpp"

namespace sluice::generic {
namespace {

/// Adds the connection's own keys, and caution about a driver that could be any.
odbc::Profile with_login(odbc::Profile profile, const Options& options) {
  if (profile.attributes.empty())
    profile.attributes = {
        {"SERVER", "{host}"}, {"PORT", "{port}"}, {"DATABASE", "{database}"}, {"UID", "{user}"}, {"PWD", "{password}"}};
  const std::vector<Option> keys{{"host", options.text("host")},
                                 {"port", odbc::port_of(options)},
                                 {"user", options.text("user")},
                                 {"password", options.text("password")},
                                 {"database", options.text("database")}};
  for (Option& each : profile.attributes) each.value = fill(each.value, keys);
  for (Option& each : profile.pinned) each.value = fill(each.value, keys);
  profile.trusts_blocks = false;
  std::ranges::move(options.list("setup"), std::back_inserter(profile.setup));
  return profile;
}

class SourceConnection final : public odbc::Connection {
 public:
  SourceConnection(const Options& options, bool wide_calls)
      : odbc::Connection{with_login({.driver = {.advice = "install the database's ODBC driver"},
                                     .wide_calls = wide_calls,
                                     .scans_for_escapes = true,
                                     .prepares_queries = true,
                                     .column = source_column},
                                    options),
                         options} {}

  Rows fetch(const std::string& query) override {
    constexpr std::string_view mark = SourceDialect::first_row_mark;
    return query.ends_with(mark) ? read(query.substr(0, query.size() - mark.size()), 1).second : read(query).second;
  }

  SourceTraits traits() {
    std::array<char, 16> quote{};
    SQLUSMALLINT letter_case = SQL_IC_MIXED;
    // Unchecked, as the defaults serve for a driver that does not say.
    SQLGetInfo(channel().handle(), SQL_IDENTIFIER_QUOTE_CHAR, quote.data(), quote.size() - 1, nullptr);
    SQLGetInfo(channel().handle(), SQL_IDENTIFIER_CASE, &letter_case, sizeof letter_case, nullptr);
    const Folding lower_or_none = letter_case == SQL_IC_LOWER ? Folding::lower : Folding::none;
    return {std::string{trim(quote.data())}, letter_case == SQL_IC_UPPER ? Folding::upper : lower_or_none,
            answer_to(R"(SELECT '\\')") == "\\", channel().profile().wide_calls};
  }

  bool garbles_text() { return answer_to("SELECT 'ü'").value_or("ü") != "ü"; }

 private:
  /// Nothing if the database insists on FROM.
  Cell answer_to(const std::string& query) {
    try {
      return fetch(query).at(0).at(0);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::fatal) throw;
      return std::nullopt;
    }
  }
};

odbc::Profile profile_of(const std::shared_ptr<const FileDialect>& dialect, const Options& options) {
  odbc::Profile profile = with_login(dialect->file().profile, options);
  profile.wide_calls = options.flag("wide_calls", profile.wide_calls);
  profile.classify = [dialect](const odbc::Diagnostic& diagnostic) { return dialect->classify(diagnostic); };
  profile.column = [dialect](const odbc::Described& described) { return dialect->column_of(described); };
  return profile;
}

class FileConnection final : public odbc::Connection {
 public:
  FileConnection(const std::shared_ptr<const FileDialect>& dialect, const Options& options)
      : odbc::Connection{profile_of(dialect, options), options}, dialect_{dialect} {}

  Capabilities refine(const Capabilities& /*declared*/) override { return dialect_->file().capabilities; }

  // A file's `transient` codes may include a link that broke without the driver saying so.
  void commit() override {
    try {
      odbc::Connection::commit();
    } catch (Error& error) {
      if (error.kind == ErrorKind::transient) error.kind = ErrorKind::outcome_unknown;
      throw;
    }
  }

 private:
  [[nodiscard]] std::string decorate(const std::string& sql) const override {
    return formatted("{}\n{}", without_terminator(sql), label_comment(current_label()));
  }

  void prepare_session() override {
    const std::string run = current_label().invocation_id;
    if (run.empty() || run == marked_run_) return;
    if (const std::string mark = dialect_->mark_session(run); !mark.empty()) execute(mark, Step::define);
    marked_run_ = run;
  }

  std::shared_ptr<const FileDialect> dialect_;
  std::string marked_run_;
};

void check_is_source(const Options& options) {
  if (!options.flag("read_only")) {
    throw Error::bad_option(
        "dialect",
        R"(is required to write, as in dialect = "mariadb"; without it the connection can only be a recipe's source)");
  }
}

// For a driver that has only narrow calls, unixODBC converts wide ones, and not to UTF-8.
SourceTraits learn_traits(const Options& options) {
  SourceConnection first{options, options.flag("wide_calls", true)};
  if (options.find("wide_calls") || !first.garbles_text()) return first.traits();
  SourceConnection narrow{options, false};
  return (narrow.garbles_text() ? first : narrow).traits();
}

SourceTraits traits_of(const Options& options) {
  static std::mutex mutex;
  static std::vector<std::pair<Options, SourceTraits>> known;
  const std::scoped_lock lock{mutex};
  const auto found = std::ranges::find(known, options, [](const auto& each) { return each.first; });
  return found != known.end() ? found->second : known.emplace_back(options, learn_traits(options)).second;
}

}  // namespace

std::unique_ptr<Connection> connect(const Options& options) {
  if (auto file = read_dialect(options))
    return std::make_unique<FileConnection>(std::make_shared<const FileDialect>(*std::move(file)), options);
  return std::make_unique<SourceConnection>(options, traits_of(options).wide_calls);
}

std::unique_ptr<Dialect> make_dialect(const Options& options) {
  if (auto file = read_dialect(options)) return std::make_unique<FileDialect>(*std::move(file));
  check_is_source(options);
  return std::make_unique<SourceDialect>(traits_of(options));
}

}  // namespace sluice::generic
