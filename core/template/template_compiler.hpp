#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/template/jinja.hpp"
#include "core/template/sql_template.hpp"
#include "core/template/variables.hpp"

namespace sluice {

/// A ref() or source(), not yet looked up.
struct Reference {
  InputKind kind = InputKind::model;
  std::string name;
  bool whole = true;
  Location where;  ///< Of its first mention.
};

/// The tables that a model names, each once, in the order that Model::inputs will have.
class References {
 public:
  /// Gives its index.
  std::size_t add(InputKind kind, const std::string& name, const Location& where);
  void mark_filtered(std::size_t index) { all_[index].whole = false; }
  [[nodiscard]] const std::vector<Reference>& all() const { return all_; }

 private:
  std::vector<Reference> all_;
  std::map<std::pair<InputKind, std::string>, std::size_t> indexes_;
};

enum class TemplateRole { model, view, microbatch_model, hook, audit };

struct TemplateScope {
  const Evaluator* evaluator = nullptr;
  std::string model_name;
  TemplateRole role = TemplateRole::model;
  std::optional<SqlRules> sql_rules;  ///< The warehouse's, if its adapter states them.

  [[nodiscard]] bool is_model() const { return role != TemplateRole::hook && role != TemplateRole::audit; }
};

struct CompiledTemplate {
  SqlTemplate sql;  ///< Has no parts if a hook holds no SQL.
  bool reads_itself = false;
  /// The SQL without comments, layout or secrets. Ledgers hold its digest, so its form must never change.
  std::string essence;
};

/// The arguments of the template's config() calls, in order. Throws ConfigError.
std::vector<Setting> config_arguments(const ParsedTemplate& parsed, const Evaluator& evaluator);

/// Fills in variables, and adds the tables that the template names to `references`. Throws ConfigError.
CompiledTemplate compile_template(const ParsedTemplate& parsed, const TemplateScope& scope, References& references);

}  // namespace sluice
