#include "core/template/sql_template.hpp"

#include <algorithm>
#include <stdexcept>

#include <sluice/sdk/text.hpp>

#include "core/base/limits.hpp"

namespace sluice {
namespace {

struct Renderer {
  const RenderContext* context;
  const Location* where;
  std::string sql;

  void add(const std::vector<SqlTemplate::Part>& parts) {
    for (const SqlTemplate::Part& part : parts) {
      std::visit(*this, part);
      if (sql.size() <= max_sql_bytes) continue;
      throw ConfigError{*where, formatted("the SQL grows to over {} MiB once its tags are filled in; split it up",
                                          max_sql_bytes >> 20U)};
    }
  }

  void operator()(const SqlTemplate::Text& text) { sql += text.sql; }
  void operator()(SqlTemplate::This /*unused*/) { sql += context->this_relation; }
  void operator()(const SqlTemplate::IfIncremental& choice) {
    add(context->is_incremental ? choice.then : choice.otherwise);
  }

  void operator()(const SqlTemplate::QuotedValue& quoted) {
    const std::string literal = context->text_literal(quoted.value);
    const std::size_t open = literal.find('\'');
    sql.append(literal, open + 1, literal.rfind('\'') - open - 1);
  }

  void operator()(const SqlTemplate::Name& name) {
    const std::string& value = context->names.*name.which;
    switch (name.within) {
      case SqlTemplate::Name::Within::code: sql += value; break;
      case SqlTemplate::Name::Within::string: (*this)(SqlTemplate::QuotedValue{value}); break;
      case SqlTemplate::Name::Within::quoted_name: sql += replace_all(value, "\"", "\"\""); break;
    }
  }

  void operator()(const SqlTemplate::InputRef& reference) {
    using Use = SqlTemplate::InputRef::Use;
    const RenderContext::InputSql input = context->input(reference.index);
    switch (input.filtered.empty() ? Use::whole : reference.use) {
      case Use::whole: sql += input.relation; break;
      case Use::qualifier: sql += input.alias; break;
      case Use::aliased: sql += formatted("({})", input.filtered); break;
      case Use::unaliased: sql += formatted("({}) {}", input.filtered, input.alias); break;
    }
  }

  void operator()(SqlTemplate::BatchField field) {
    if (!context->batch) throw std::logic_error{"SQL that uses model.batch was rendered without a batch"};
    switch (field) {
      case SqlTemplate::BatchField::id: sql += context->batch->id; break;
      case SqlTemplate::BatchField::event_time_start: sql += context->batch->event_time_start; break;
      case SqlTemplate::BatchField::event_time_end: sql += context->batch->event_time_end; break;
    }
  }
};

bool has_batch_start(const std::vector<SqlTemplate::Part>& parts) {
  return std::ranges::any_of(parts, [](const SqlTemplate::Part& part) {
    if (const auto* branch = std::get_if<SqlTemplate::IfIncremental>(&part))
      return has_batch_start(branch->then) || has_batch_start(branch->otherwise);
    const auto* field = std::get_if<SqlTemplate::BatchField>(&part);
    return field != nullptr && *field == SqlTemplate::BatchField::event_time_start;
  });
}

}  // namespace

bool SqlTemplate::uses_batch_start() const { return has_batch_start(parts); }

std::string render(const SqlTemplate& sql, const RenderContext& context) {
  Renderer renderer{&context, &sql.where, {}};
  renderer.add(sql.parts);
  return std::move(renderer.sql);
}

}  // namespace sluice
