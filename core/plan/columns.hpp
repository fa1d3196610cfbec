#pragma once

#include <string>
#include <vector>

#include <sluice/sdk/types.hpp>

#include "core/project/model.hpp"

namespace sluice {

/// A table's time column, checked against the windows that will be compared with it.
class TimeColumn {
 public:
  /// Throws ConfigError if the table lacks the column, or if the column cannot tell `finest` units apart.
  TimeColumn(const Node& node, const std::vector<Column>& columns, Unit finest);

  /// The bare column against literals of its own type, so that the warehouse can prune.
  [[nodiscard]] Slice slice(const Window& window) const;

 private:
  [[nodiscard]] std::string bound(Instant instant, WallClock time) const;

  Column column_;
  std::string format_;
};

/// Whether every value of `source`'s type is a value of `target`'s.
bool fits(const Column& source, const Column& target);

/// How a model's columns differ from its table's. Names are matched without regard to order or letter case.
struct SchemaChange {
  struct Retyped {
    Column now;
    Column stored;
  };

  std::vector<Column> added;
  std::vector<Column> removed;
  std::vector<Retyped> retyped;

  [[nodiscard]] bool empty() const { return added.empty() && removed.empty() && retyped.empty(); }
  [[nodiscard]] std::string describe() const;
};

SchemaChange compare_columns(const std::vector<Column>& model, const std::vector<Column>& table);

}  // namespace sluice
