// A comment or a quote that Sluice misreads can hide a source from it, which is then not filtered.

#include <array>

#include "plugin-api/conformance/fixture.hpp"

namespace sluice::conformance {
namespace {

struct SyntaxProbe {
  bool SqlRules::* rule;
  std::string_view name;
  std::string_view expression;
  std::string_view value;   ///< What the expression is where the rule holds.
  bool is_guessed = false;  ///< Sluice does without the adapter's word on it.
};

constexpr auto syntax_probes = std::to_array<SyntaxProbe>({
    {&SqlRules::hash_comments, "hash_comments", "7 # it's\n", "7"},
    {&SqlRules::dashes_need_blank, "dashes_need_blank", "5--1\n", "6"},
    {&SqlRules::backtick_names, "backtick_names", "7 AS `it's`", "7"},
    {&SqlRules::bracket_names, "bracket_names", "7 AS [it's]", "7"},
    {&SqlRules::slash_comments, "slash_comments", "7 // it's\n", "7", true},
    {&SqlRules::flat_comments, "flat_comments", "7 /* /* */", "7", true},
    {&SqlRules::backslash_escapes, "backslash_escapes", R"('a\\b')", R"(a\b)", true},
});

bool holds(Fixture& fixture, const SyntaxProbe& probe) {
  const std::string query = formatted("SELECT {} FROM {} WHERE row_id = 0", probe.expression, fixture.source().sql);
  try {
    return text_of(fixture.session().fetch(query)) == probe.value;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::fatal) throw;
    return false;
  }
}

void syntax_is_as_stated(Fixture& fixture) {
  const std::optional<SqlRules>& stated = fixture.subject().sql_rules;
  std::vector<std::string> wrong;
  for (const SyntaxProbe& probe : syntax_probes) {
    // An adapter from before there were rules is held only to those on comments.
    const bool is_about_names = probe.rule == &SqlRules::backtick_names || probe.rule == &SqlRules::bracket_names;
    if (!stated && (probe.is_guessed || is_about_names)) continue;
    if (const bool found = holds(fixture, probe); found != stated.value_or(SqlRules{}).*probe.rule)
      wrong.push_back(formatted("{} is {}", probe.name, found));
  }
  expect(wrong.empty(), formatted("on this warehouse {}; say so in the adapter's sql_rules, or the dialect's [syntax]",
                                  join(wrong, ", and ")));
}

}  // namespace

std::vector<Check> syntax_checks() {
  return {{"quoting", "comments and quotes are as the adapter states", syntax_is_as_stated}};
}

}  // namespace sluice::conformance
