#pragma once

#include <memory>

#include "core/sources/virtual_table.hpp"

namespace sluice {

/// A source's files as one table, for the sessions of a DuckDB of its own. The files are listed once, when it is first
/// used. A query reads only those that may hold its rows.
std::shared_ptr<VirtualTable> make_file_table(const Project& project, const Source& source);

}  // namespace sluice
