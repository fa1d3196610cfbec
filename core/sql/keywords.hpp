#pragma once

#include <string_view>

namespace sluice::sql {

/// Whether the lower-case word is never a column or an alias without quotes.
bool is_reserved(std::string_view word);

/// Whether `word`, after a table's name and before `next`, is the table's alias or the AS that brings one.
bool begins_alias(std::string_view word, std::string_view next);

/// Whether the word is in a list that has a blank between each two.
bool is_among(std::string_view word, std::string_view list);

}  // namespace sluice::sql
