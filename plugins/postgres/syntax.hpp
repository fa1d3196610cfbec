#pragma once

// PostgreSQL's text: its type names, its literals and its row values. Nothing here talks to a server.

#include <string>
#include <string_view>

#include <sluice/sdk/types.hpp>

namespace sluice::postgres {

/// `type` is spelled as format_type spells it.
Column to_column(std::string name, std::string type, bool is_enum);

/// A statement that runs PL/pgSQL.
std::string code_block(std::string_view declarations, std::string_view body);

/// Whether `?` or `{` stands outside quotes and comments. psqlODBC takes those for its own, whatever it is asked.
bool has_odbc_syntax(std::string_view sql);

/// The cells of a row value's text, such as `(1,,"a ""b""")`.
Row parse_record(std::string_view record);

}  // namespace sluice::postgres
