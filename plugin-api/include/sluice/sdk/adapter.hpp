#pragma once

// The one header an adapter needs. docs/writing-an-adapter.md is the guide.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <sluice/adapter.h>
#include <sluice/sdk/connection.hpp>
#include <sluice/sdk/dialect.hpp>
#include <sluice/sdk/link.hpp>
#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice {

/// An adapter is a connection, a dialect and a capability table.
struct Adapter {
  std::string name;
  std::string summary;
  Capabilities capabilities;
  /// Connection keys it accepts. One that ends in a dot is a table of keys.
  std::vector<std::string> options;
  std::function<std::unique_ptr<Connection>(const Options&)> connect;
  std::function<std::unique_ptr<Dialect>(const Options&)> dialect;
  /// Model keys of its own, which arrive in TableSpec::options and Label::options.
  std::vector<std::string> model_options;
  /// Optional: a connection over a login that the host has made. `dialect` then finds the option `linked` set.
  std::function<std::unique_ptr<Connection>(std::unique_ptr<Link>)> connect_over;
  /// The dialect's comments and quotes, which are needed before any login. Without them, Sluice guesses from each
  /// model.
  std::function<std::optional<SqlRules>(const Options&)> sql_rules;
};

/// Implements the C ABI over the adapter that `describe` returns. Return it from sluice_adapter_entry.
const SluiceAdapter* export_adapter(Adapter (*describe)()) noexcept;

}  // namespace sluice
