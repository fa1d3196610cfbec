#pragma once

// Reads and writes PostgreSQL's SQL text. Nothing here talks to a server.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/sdk/sql_scanner.hpp>

namespace sluice::postgres {

constexpr SqlRules sql_rules{
    .return_ends_comments = true,
    .pure_functions =
        "array_append array_cat array_length array_position array_remove array_to_string bit_length btrim cardinality "
        "cbrt "
        "date_bin decode div encode format generate_series generate_subscripts initcap isfinite json_array_elements "
        "json_array_length json_build_array json_build_object json_extract_path_text json_typeof jsonb_array_elements "
        "jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each jsonb_each_text "
        "jsonb_extract_path jsonb_extract_path_text jsonb_typeof justify_interval make_date make_interval make_time "
        "make_timestamp num_nonnulls num_nulls pg_sleep regexp_like regexp_match regexp_matches regexp_split_to_array "
        "regexp_split_to_table sha256 starts_with string_to_array strpos timezone to_char to_date to_hex to_json "
        "to_jsonb "
        "to_number to_timestamp width_bucket"};

using Tokens = std::span<const std::string_view>;

/// Words, quoted strings, quoted names and single signs, as views of `sql`. Blanks and comments are left out.
std::vector<std::string_view> tokenize(std::string_view sql);
/// Splits at each separator that is outside brackets. Empty parts are left out.
std::vector<Tokens> split_at(Tokens tokens, std::string_view separator);
/// The original text from the first token to the last.
std::string source_text(Tokens tokens);

/// A query of the catalog, without JIT. The planner overrates such a query where there are many tables, and compiling
/// it then takes a hundred times as long as running it.
std::string catalog_read(std::string_view query);
bool is_catalog_read(std::string_view sql);

/// A statement that runs PL/pgSQL.
std::string code_block(std::string_view declarations, std::string_view body);
bool is_code_block(std::string_view sql);
std::string text_array(const std::vector<std::string>& texts);

/// Runs `sql`, and leaves the count of rows that it changed in the setting `sluice.rows`.
std::string executed_from_string(const std::string& sql);
/// A request that ends in this has that setting as its count of rows.
constexpr std::string_view show_rows = "; SHOW sluice.rows";

/// The PL/pgSQL conditions which mean that a statement does not fit a table's columns or rows.
constexpr std::string_view misfit_conditions =
    "syntax_error_or_access_rule_violation OR integrity_constraint_violation OR data_exception";

/// A statement that runs `sql`, and puts the explanation before any error of `misfit_conditions`.
std::string explained(std::string_view sql, std::string_view explanation);

}  // namespace sluice::postgres
