#pragma once

// Reads a template's SQL as the warehouse will, once its tags are filled in.

#include <optional>
#include <string>
#include <vector>

#include <sluice/sdk/sql_scanner.hpp>

#include "core/template/jinja.hpp"
#include "core/template/sql_template.hpp"

namespace sluice {

/// A piece of the template, with its meaning: SQL, a variable's value, or a part that rendering fills in.
struct Fragment {
  const TemplatePiece* piece = nullptr;
  std::string value;
  std::optional<SqlTemplate::Part> hole;
  std::string essence;  ///< Stands for a hole or a secret in the definition.
};

/// A token of SQL, or a whole fragment if that is a hole or a value within quotes or a comment.
struct TemplateToken : SqlToken {
  const Fragment* fragment = nullptr;
  bool whole_fragment = false;
  bool continues = false;  ///< It is more of the string, quoted name or comment before it.

  [[nodiscard]] bool is_code() const { return kind != Kind::blank && !is_comment(); }
  [[nodiscard]] bool is_symbol(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
  [[nodiscard]] int line() const;
  /// Its text, with a value escaped so that it cannot end the quotes or the comment that it is in.
  [[nodiscard]] std::string sql(SqlRules rules = {}) const;
};

/// The tokens without leading blanks, and without the blanks, comments and semicolons that end them. They point into
/// the fragments. Throws ConfigError if a quote or comment is left open, or a tag would open or close one.
std::vector<TemplateToken> scan_template(const std::vector<const Fragment*>& fragments, const std::string& file,
                                         const std::optional<SqlRules>& stated);

}  // namespace sluice
