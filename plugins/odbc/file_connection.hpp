#pragma once

#include <memory>

#include <sluice/odbc/connection.hpp>

#include "plugins/odbc/file_dialect.hpp"

namespace sluice::generic {

/// Adds the connection's own keys, and caution about a driver that could be any.
odbc::Profile with_login(odbc::Profile profile, const Options& options);
odbc::Profile profile_of(const std::shared_ptr<const FileDialect>& dialect, const Options& options);

/// A connection that has a dialect file.
class FileConnection : public odbc::Connection {
 public:
  FileConnection(std::shared_ptr<const FileDialect> dialect, odbc::Profile profile, const Options& options)
      : odbc::Connection{std::move(profile), options}, dialect_{std::move(dialect)} {}

  Capabilities refine(const Capabilities& /*declared*/) override { return dialect_->file().capabilities; }
  void commit() override;

 private:
  [[nodiscard]] std::string decorate(const std::string& sql) const override;
  void prepare_session() override;

  std::shared_ptr<const FileDialect> dialect_;
  std::string marked_run_;
};

}  // namespace sluice::generic
