#include "plugins/odbc/connection.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include <sluice/sdk/text.hpp>

#include "plugins/odbc/file_connection.hpp"
#include "plugins/odbc/mariadb/connection.hpp"
#include "plugins/odbc/mariadb/dialect.hpp"
#include "plugins/odbc/source_dialect.hpp"
#include "plugins/odbc/sqlite/source.hpp"

namespace sluice::generic {
namespace {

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
    SQLUSMALLINT letter_case = SQL_IC_MIXED;
    // Unchecked, as the default serves for a driver that does not say.
    SQLGetInfo(channel().handle(), SQL_IDENTIFIER_CASE, &letter_case, sizeof letter_case, nullptr);
    const Folding lower_or_none = letter_case == SQL_IC_LOWER ? Folding::lower : Folding::none;
    return {text_info(SQL_IDENTIFIER_QUOTE_CHAR), letter_case == SQL_IC_UPPER ? Folding::upper : lower_or_none,
            answer_to(R"(SELECT '\\')") == "\\", channel().profile().wide_calls, to_lower(text_info(SQL_DBMS_NAME))};
  }

  /// In UTF-16, a byte of Ø or Ú looks like half of a pair.
  bool garbles_text() { return answer_to("SELECT 'ØÚü.'").value_or("ØÚü.") != "ØÚü."; }

 private:
  std::string text_info(SQLUSMALLINT item) {
    std::array<char, 128> text{};
    SQLGetInfo(channel().handle(), item, text.data(), text.size() - 1, nullptr);
    return std::string{trim(text.data())};
  }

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

/// The dialect that Sluice has for a server, by the driver's name for that server. Empty if it has none.
std::string dialect_for(const SourceTraits& traits) {
  return traits.server == "mariadb" || traits.server == "sqlite" ? traits.server : "";
}

// For a driver that has only narrow calls, unixODBC converts wide ones, and not to UTF-8.
SourceTraits learn_traits(const Options& options) {
  SourceConnection first{options, options.flag("wide_calls", true)};
  SourceTraits traits = first.traits();
  if (traits.server == "mysql") {
    throw Error::bad_option("dialect",
                            "is required for MySQL, whose times follow the session's zone; write a dialect "
                            "file for it, starting from mariadb.toml");
  }
  if (!dialect_for(traits).empty() || !first.garbles_text()) return traits;
  if (!options.find("wide_calls")) {
    if (SourceConnection narrow{options, false}; !narrow.garbles_text()) return narrow.traits();
  }
  throw Error::bad_option("driver",
                          "changes text beyond ASCII; set the driver's character set to UTF-8 in the `odbc` "
                          "table, and remove any `wide_calls`");
}

SourceTraits traits_of(const Options& options) {
  static std::mutex mutex;
  static std::vector<std::pair<Options, SourceTraits>> known;
  const std::scoped_lock lock{mutex};
  const auto found = std::ranges::find(known, options, [](const auto& each) { return each.first; });
  return found != known.end() ? found->second : known.emplace_back(options, learn_traits(options)).second;
}

/// Names the dialect of a source whose server Sluice knows. Throws for a target that has no dialect file.
Options with_dialect(Options options) {
  const bool is_source = options.flag("read_only");
  if (options.text("dialect").empty()) {
    if (!is_source) {
      throw Error::bad_option(
          "dialect",
          R"(is required to write, as in dialect = "mariadb"; without it the connection can only be a recipe's source)");
    }
    options.set("dialect", dialect_for(traits_of(options)));
  }
  if (is_sqlite(options) && !is_source)
    throw Error::bad_option("dialect", "is \"sqlite\", which can only be a recipe's source; choose another target");
  return options;
}

}  // namespace

std::unique_ptr<Connection> connect(const Options& given) {
  const Options options = with_dialect(given);
  if (is_sqlite(options)) return sqlite::connect(options);
  auto file = read_dialect(options);
  if (!file) return std::make_unique<SourceConnection>(given, traits_of(given).wide_calls);
  if (file->server == Server::mariadb) return mariadb::connect(*std::move(file), options);
  const auto dialect = std::make_shared<const FileDialect>(*std::move(file));
  return std::make_unique<FileConnection>(dialect, profile_of(dialect, options), options);
}

std::unique_ptr<Dialect> make_dialect(const Options& given) {
  const Options options = with_dialect(given);
  if (is_sqlite(options)) return sqlite::make_dialect();
  auto file = read_dialect(options);
  if (!file) return std::make_unique<SourceDialect>(traits_of(given));
  if (file->server == Server::mariadb) return std::make_unique<mariadb::MariaDbDialect>(*std::move(file));
  return std::make_unique<FileDialect>(*std::move(file));
}

}  // namespace sluice::generic
