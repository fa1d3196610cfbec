#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <sluice/sdk/sql_scanner.hpp>

#include "core/base/config_error.hpp"

namespace sluice {

enum class InputKind { model, source };

/// What rendering needs from the warehouse and the batch.
struct RenderContext {
  struct InputSql {
    std::string relation;  ///< The table's name, as SQL.
    std::string filtered;  ///< A SELECT of the batch's part of it; empty to read it whole.
    std::string alias;     ///< For the filtered form, where the model gives none.
  };
  struct Batch {
    std::string id;
    std::string event_time_start;
    std::string event_time_end;
  };

  /// What a hook may ask for. None is in quotes.
  struct Names {
    std::string this_name;
    std::string this_schema;
    std::string target_name;
    std::string target_schema;
  };

  /// Takes an index into Model::inputs.
  std::function<InputSql(std::size_t)> input;
  /// A complete string literal, quotes included.
  std::function<std::string(std::string_view)> text_literal;
  std::string this_relation;
  bool is_incremental = false;
  std::optional<Batch> batch;
  Names names;
};

/// A model's SQL or a hook, parsed. Variables are already filled in.
struct SqlTemplate {
  struct Text {
    std::string sql;
  };
  /// A variable's value inside a SQL string, which is escaped so that it stays text.
  struct QuotedValue {
    std::string value;
  };
  struct InputRef {
    enum class Use {
      aliased,    ///< The model gives it an alias.
      unaliased,  ///< It needs one when it becomes a subquery.
      qualifier,  ///< Followed by a dot and a column.
      whole,      ///< `.render()`: never filtered.
    };
    std::size_t index = 0;
    Use use = Use::unaliased;
  };
  struct This {};
  struct Name {
    enum class Within { code, string, quoted_name };
    std::string RenderContext::Names::* which = nullptr;
    Within within = Within::code;
  };
  enum class BatchField { id, event_time_start, event_time_end };
  struct IfIncremental;
  using Part = std::variant<Text, QuotedValue, InputRef, This, Name, BatchField, IfIncremental>;
  struct IfIncremental {
    std::vector<Part> then;
    std::vector<Part> otherwise;
  };

  std::vector<Part> parts;
  Location where;
  SqlRules rules;

  [[nodiscard]] bool uses_batch_start() const;
};

/// One statement, with no closing semicolon. Throws ConfigError if it grows past `max_sql_bytes`.
std::string render(const SqlTemplate& sql, const RenderContext& context);

}  // namespace sluice
