#include "core/sql/functions.hpp"

#include "core/sql/keywords.hpp"

namespace sluice::sql {
namespace {

constexpr std::string_view pure_aggregates =
    "avg bit_and bit_or bool_and bool_or corr count count_if covar_pop covar_samp every max median min percentile_cont "
    "percentile_disc stddev stddev_pop stddev_samp sum var_pop var_samp variance";

// The order of the rows decides these, so they are left to a dialect that can vouch for them.
constexpr std::string_view other_aggregates =
    "any_value approx_count_distinct approx_percentile arg_max arg_min argmax argmin first group_concat last list "
    "listagg "
    "max_by min_by mode product quantile quantile_cont";

constexpr std::string_view standard_functions =
    "abs acos ascii asin atan atan2 ceil ceiling char_length character_length chr coalesce concat concat_ws cos "
    "cume_dist date date_part date_trunc day degrees dense_rank exp extract first_value floor greatest grouping hour "
    "if "
    "ifnull lag last_day last_value lead least left length ln log log10 lower lpad ltrim md5 minute mod month "
    "nth_value "
    "ntile nullif octet_length overlay percent_rank pi position pow power quarter radians rank regexp_replace repeat "
    "replace reverse right round row_number rpad rtrim second sign sin split_part sqrt substr substring tan translate "
    "trim trunc upper week year";

}  // namespace

bool is_aggregate(std::string_view function) {
  return is_among(function, pure_aggregates) || is_among(function, other_aggregates) || function.ends_with("_agg");
}

bool is_pure(std::string_view function, const SqlRules& dialect) {
  return is_among(function, standard_functions) || is_among(function, pure_aggregates) ||
         is_among(function, dialect.pure_functions);
}

bool depends_on_order(std::string_view function) {
  return is_among(function, other_aggregates) ||
         is_among(function,
                  "array_agg first_value json_agg json_object_agg jsonb_agg jsonb_object_agg lag last_value lead "
                  "nth_value ntile object_agg row_number string_agg");
}

bool is_volatile(std::string_view function) {
  return is_among(function,
                  "'now' 'today' 'tomorrow' 'yesterday' age clock_timestamp curdate current_date current_localtime "
                  "current_localtimestamp current_time current_timestamp curtime gen_random_uuid get_current_time "
                  "get_current_timestamp getdate localtime localtimestamp nextval now rand random sample "
                  "statement_timestamp sysdate "
                  "systimestamp timeofday today transaction_timestamp utc_date utc_time utc_timestamp uuid uuid_string "
                  "uuidv4 uuidv7");
}

}  // namespace sluice::sql
