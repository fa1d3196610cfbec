#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <sluice/sdk/session.hpp>

#include "core/project/project.hpp"

namespace sluice {

/// A source that is a query or files. Sessions read it as they would a view, so the engine need not tell them apart.
/// Thread-safe. Each call is given a session of the source's connection, and may throw Error.
class VirtualTable {
 public:
  virtual ~VirtualTable() = default;

  virtual std::vector<Column> columns(Session& session) = 0;
  /// A query that has at least the rows and columns that the select asks for.
  virtual std::string query(Session& session, const Select& select) = 0;
  /// These three are as in Session.
  virtual bool is_scanned_for(Session& session, const std::string& column) = 0;
  virtual std::string change_stamp(Session& session) = 0;
  virtual Watch watch(Session& session) = 0;
};

using VirtualTables = std::map<Relation, std::shared_ptr<VirtualTable>>;

/// Those that the connection may be asked for.
VirtualTables virtual_tables_of(const Project& project, const std::string& connection);

bool holds_files(const Project& project, const std::string& connection);

/// Has each time that a source's files have, though not a row for each row. So a time in a folder's name is known
/// without reading the folder.
inline Relation times_of_files(const Relation& source) { return {"times", source.schema, source.name}; }

}  // namespace sluice
