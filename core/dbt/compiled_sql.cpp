// dbt filters each mention of a parent in a microbatch model's own code, including an ephemeral parent's CTE. It
// compiles an ephemeral model as a node of its own, with no batch, so nothing within that CTE is filtered.

#include "core/dbt/compiled_sql.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/text.hpp>

#include "core/sql/keywords.hpp"

namespace sluice::dbt {
namespace {

SqlRules rules_of(std::string_view adapter) {
  const bool snowflake = adapter == "snowflake";
  return {
      .backslash_escapes = snowflake, .flat_comments = snowflake || adapter == "teradata", .slash_comments = snowflake};
}

std::vector<SqlToken> code_tokens(std::string_view sql, SqlRules rules) {
  std::vector<SqlToken> tokens;
  for (SqlScanner scanner{rules}; !sql.empty();) {
    const SqlToken token = scanner.take(sql);
    if (token.kind != SqlToken::Kind::blank && !token.is_comment()) tokens.push_back(token);
  }
  return tokens;
}

/// The name that dbt compiles a ref() to the resource into.
std::string written_name(const Resource& resource) {
  return resource.is_ephemeral() ? "__dbt__cte__" + resource.alias : resource.relation_name;
}

/// `dbt compile --empty`, and a run with --sample, leave each parent inside a subquery that drops rows.
void check_not_cut_down(const Resource& model, const Resource& parent) {
  const std::string opening = formatted("(select * from {} where ", written_name(parent));
  const std::size_t found = model.compiled_code.find(opening);
  if (found == std::string::npos) return;
  std::string_view condition = std::string_view{model.compiled_code}.substr(found + opening.size());
  condition = condition.substr(0, condition.find(')'));
  if (condition == "false limit 0" || (condition.contains("+00:00'") && !model.raw_code.contains("+00:00"))) {
    throw Refusal{"it was compiled with --empty or --sample, or for one batch; run a plain `dbt compile`"};
  }
}

bool named_in_hooks(const Resource& model, const Resource& parent) {
  return std::ranges::any_of(std::initializer_list<std::string_view>{"pre-hook", "post-hook"}, [&](auto key) {
    return std::ranges::any_of(member(model.config, key).items,
                               [&](const Setting& hook) { return member(hook, "sql").value.contains(parent.name); });
  });
}

/// Sluice finds a parent to filter by its name in the compiled SQL. So the name must appear there, and only through
/// ref().
void check_filterable(const Resource& model, const Resource& parent, const std::vector<const Resource*>& parents) {
  const std::string name = written_name(parent);
  const auto has_same_name = [&](const Resource* other) {
    return written_name(*other) == name && other->setting("event_time") != parent.setting("event_time");
  };
  if (model.raw_code.contains(name) || std::ranges::any_of(parents, has_same_name)) {
    throw Refusal{formatted("it names {} in two ways, and dbt filters only one of them; use one throughout", name)};
  }
  if (!model.compiled_code.contains(name) && !named_in_hooks(model, parent)) {
    throw Refusal{
        formatted("its compiled SQL does not have {}, so that parent cannot be filtered; compile without "
                  "--defer, and without a macro that rewrites the name",
                  name)};
  }
}

class TemplateBuilder {
 public:
  TemplateBuilder(const Manifest& manifest, const Resource& model)
      : model_{model},
        adapter_{manifest.adapter},
        code_{model.compiled_code},
        tokens_{code_tokens(code_, rules_of(adapter_))},
        result_{.parsed = {.where = {model.file}}} {
    names_.emplace_back(model.relation_name, &model);
    for (const Resource* parent : manifest.parents_of(model)) names_.emplace_back(written_name(*parent), parent);
    direct_count_ = names_.size();
    for (const Resource* table : tables_read_by(manifest, model)) names_.emplace_back(table->relation_name, table);
    for (const Resource::Cte& cte : model.ctes) {
      const std::size_t start = cte.sql.empty() ? std::string_view::npos : code_.find(cte.sql);
      if (start == std::string_view::npos) throw Refusal{"its ephemeral parents are not in its SQL; run `dbt compile`"};
      ctes_.emplace_back(start, start + cte.sql.size());
    }
  }

  RecoveredTemplate recover() && {
    for (std::size_t at = 0; at < tokens_.size();) {
      const bool may_start_name =
          (tokens_[at].kind == SqlToken::Kind::word || tokens_[at].kind == SqlToken::Kind::quoted_name) &&
          (at == 0 || tokens_[at - 1].text != ".");
      at = may_start_name ? replace_name_at(at) : at + 1;
    }
    add_sql(code_.substr(copied_));
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::size_t start_of(std::size_t token) const {
    return static_cast<std::size_t>(tokens_[token].text.data() - code_.data());
  }

  /// The token after `name`, if whole tokens from `first` on spell it, or else `first`.
  [[nodiscard]] std::size_t after_name(std::size_t first, std::string_view name) const {
    if (!code_.substr(start_of(first)).starts_with(name)) return first;
    const std::size_t end = start_of(first) + name.size();
    std::size_t last = first;
    while (last + 1 < tokens_.size() && start_of(last + 1) < end) ++last;
    return start_of(last) + tokens_[last].text.size() == end ? last + 1 : first;
  }

  /// Replaces a known table's name that starts at this token. Returns the next token to examine.
  std::size_t replace_name_at(std::size_t at) {
    const std::size_t start = start_of(at);
    for (std::size_t index = 0; index < names_.size(); ++index) {
      const auto& [name, resource] = names_[index];
      const std::size_t next = after_name(at, name);
      if (next == at) continue;
      const bool in_cte =
          std::ranges::any_of(ctes_, [&](const auto& cte) { return cte.first <= start && start < cte.second; });
      const bool filterable = !in_cte && index < direct_count_;
      const auto following = std::span{tokens_}.subspan(next);
      const bool qualifies = !following.empty() && following.front().text == ".";
      if (resource->is_ephemeral() &&
          !(filterable && model_.is_microbatch() && resource->has_event_time() && !qualifies)) {
        return next;
      }
      add_sql(code_.substr(copied_, start - copied_));
      copied_ = start + name.size();
      if (resource->is_ephemeral()) {
        add_filtered_cte(*resource, following);
      } else {
        add_table(*resource, filterable);
      }
      return next;
    }
    return at + 1;
  }

  void add_sql(std::string_view sql) {
    if (!sql.empty()) result_.parsed.pieces.push_back({.sql = std::string{sql}});
  }

  void add_expression(std::string name, const std::vector<std::string>& arguments = {}) {
    Expression expression{.kind = Expression::Kind::name, .text = std::move(name)};
    for (const std::string& argument : arguments) {
      expression.items.push_back({.scalar_kind = Setting::Kind::text, .text = argument});
    }
    result_.parsed.pieces.push_back({.is_expression = true, .expression = std::move(expression)});
  }

  void add_table(const Resource& table, bool filterable) {
    if (&table == &model_) return add_expression("this");
    const std::string suffix = filterable ? "" : ".render()";
    if (filterable) ++result_.filterable;
    if (table.kind == Resource::Kind::source) return add_expression("source()" + suffix, {table.group, table.name});
    add_expression("ref()" + suffix, {table.name});
  }

  /// A CTE cannot be described on its own, so its bounds cannot take the column's type, and are written as dbt's are.
  void add_filtered_cte(const Resource& ephemeral, std::span<const SqlToken> following) {
    const bool converts = adapter_ == "snowflake";
    const std::string_view open = converts ? "to_timestamp_tz('" : adapter_ == "teradata" ? "TIMESTAMP '" : "'";
    const std::string_view close = converts ? "')" : "'";
    const std::string& column = ephemeral.setting("event_time");
    const std::string name = written_name(ephemeral);
    const bool aliased =
        !following.empty() && (following[0].kind == SqlToken::Kind::quoted_name ||
                               (following[0].kind == SqlToken::Kind::word &&
                                sql::begins_alias(following[0].text, following.size() > 1 ? following[1].text : "")));
    add_sql(formatted("(select * from {} where {} >= {}", name, column, open));
    add_expression("model.batch.event_time_start");
    add_sql(formatted("{} and {} < {}", close, column, open));
    add_expression("model.batch.event_time_end");
    add_sql(formatted("{}){}", close, aliased ? "" : " " + name));
  }

  const Resource& model_;
  std::string_view adapter_;
  std::string_view code_;
  std::vector<SqlToken> tokens_;
  /// The model, its own parents, and then all the tables that it reads.
  std::vector<std::pair<std::string, const Resource*>> names_;
  std::size_t direct_count_ = 0;
  std::vector<std::pair<std::size_t, std::size_t>> ctes_;
  std::size_t copied_ = 0;
  RecoveredTemplate result_;
};

}  // namespace

std::vector<const Resource*> tables_read_by(const Manifest& manifest, const Resource& resource) {
  std::vector<const Resource*> tables;
  std::set<const Resource*> seen;
  std::vector<const Resource*> to_visit{&resource};
  for (std::size_t next = 0; next < to_visit.size(); ++next) {
    for (const Resource* parent : manifest.parents_of(*to_visit[next])) {
      // A source may name the model's own table.
      if (parent->relation_name == resource.relation_name || !seen.insert(parent).second) continue;
      (parent->is_ephemeral() ? to_visit : tables).push_back(parent);
    }
  }
  return tables;
}

RecoveredTemplate recover_template(const Manifest& manifest, const Resource& model) {
  const std::vector<const Resource*> parents = manifest.parents_of(model);
  for (const Resource* table : tables_read_by(manifest, model)) check_not_cut_down(model, *table);
  for (const Resource* parent : parents) {
    if (parent->is_ephemeral()) check_not_cut_down(model, *parent);
    if (parent->relation_name == model.relation_name) {
      throw Refusal{formatted("it reads its own table as {}; use `this`", parent->full_name())};
    }
    if (model.is_microbatch() && parent->has_event_time()) check_filterable(model, *parent, parents);
  }
  return TemplateBuilder{manifest, model}.recover();
}

std::vector<std::string_view> name_parts(std::string_view relation_name) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  for (const SqlToken& token : code_tokens(relation_name, {})) {
    if (token.text != ".") continue;
    const auto dot = static_cast<std::size_t>(token.text.data() - relation_name.data());
    parts.push_back(relation_name.substr(start, dot - start));
    start = dot + 1;
  }
  parts.push_back(relation_name.substr(start));
  return parts;
}

}  // namespace sluice::dbt
