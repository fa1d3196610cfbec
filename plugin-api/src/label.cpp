#include <sluice/sdk/json.hpp>
#include <sluice/sdk/label.hpp>
#include <sluice/sdk/text.hpp>

namespace sluice {
namespace {

/// These are written as \u escapes in a label's JSON, so that neither SQL nor ODBC can act on them.
constexpr std::string_view special_to_sql = "\"\\*'?{}$;\n\r\t\b\f";

}  // namespace

std::string label_json(const Label& label) {
  std::string json = R"({"app": "sluice")";
  for (const auto& [key, value] : {std::pair{"invocation_id", &label.invocation_id},
                                   std::pair{"node_id", &label.node_id}, std::pair{"batch", &label.batch}}) {
    if (!value->empty()) json += formatted(R"(, "{}": {})", key, json_string(*value, special_to_sql));
  }
  return json + '}';
}

std::string label_comment(const Label& label) { return formatted("/* {} */", label_json(label)); }

}  // namespace sluice
