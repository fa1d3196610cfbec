#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/types.hpp>

#include "core/template/sql_template.hpp"

namespace sluice {

/// A template's code as lower-case words and symbols, for hooks, which need not be queries. Names lose their
/// quotes, comments and strings are left out, and the body of a $$ string counts as code. `with_strings` keeps strings,
/// in their quotes.
std::vector<std::string> code_words(const SqlTemplate& sql, const Relation& this_relation, bool incremental,
                                    bool with_strings = false);

}  // namespace sluice
