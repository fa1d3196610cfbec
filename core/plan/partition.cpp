#include "core/plan/partition.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/ledger/claim.hpp"

namespace sluice {
namespace {

Slice slice_of(const Partition& partition, const std::vector<Column>& key, Test test) {
  Slice slice;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const std::vector<std::string>& spellings = partition.spellings.at(i);
    if (spellings.empty()) {
      slice.push_back({key[i], Test::is_null});
      continue;
    }
    slice.push_back({key[i], test, spellings.front()});
    if (test == Test::identical) slice.back().alternatives.assign(spellings.begin() + 1, spellings.end());
  }
  return slice;
}

/// As --partition spells a partition that has one spelling.
std::string typed_name(const Partition& exact) {
  return join(exact.spellings, ",", [](const auto& one) { return one.empty() ? "NULL" : one.front(); });
}

}  // namespace

std::string Partition::label() const {
  const std::string values = join(spellings, ", ", [](const std::vector<std::string>& column) {
    return column.empty() ? "NULL" : quoted_text(column.front());
  });
  return spellings.size() == 1 ? values : formatted("({})", values);
}

std::string Partition::ledger_key() const { return digest(label()); }

std::set<std::int64_t> Partition::numbers() const {
  std::set<std::int64_t> all;
  for (const Partition& exact : each_spelling()) all.insert(partition_number(typed_name(exact)));
  return all;
}

std::string Partition::name() const { return typed_name(*this); }

bool Partition::is_named(const std::string& value) const {
  return std::ranges::contains(each_spelling(), value, typed_name);
}

std::vector<Partition> Partition::each_spelling() const {
  std::vector<Partition> all{{.rows = rows}};
  for (const std::vector<std::string>& column : spellings) {
    std::vector<Partition> longer;
    for (const Partition& start : all) {
      if (column.empty()) longer.emplace_back(start).spellings.emplace_back();
      for (const std::string& spelling : column) longer.emplace_back(start).spellings.push_back({spelling});
    }
    all = std::move(longer);
  }
  return all;
}

Slice Partition::equal_in(const std::vector<Column>& key) const { return slice_of(*this, key, Test::equals); }
Slice Partition::identical_in(const std::vector<Column>& key) const { return slice_of(*this, key, Test::identical); }

}  // namespace sluice
