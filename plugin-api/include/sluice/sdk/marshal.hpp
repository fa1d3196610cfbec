#pragma once

// Converts between the C structs of the ABI and their C++ form. The SDK and the host both use it; adapters need not.

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include <sluice/adapter.h>
#include <sluice/sdk/error.hpp>
#include <sluice/sdk/link.hpp>
#include <sluice/sdk/sql_scanner.hpp>
#include <sluice/sdk/types.hpp>

namespace sluice::marshal {

/// Keeps alive what C structs point to. Their text is not copied, so the C++ values must live as long.
class Arena {
 public:
  template <class T>
  const T& keep(T value) {
    auto held = std::make_shared<const T>(std::move(value));
    held_.push_back(held);
    return *held;
  }

 private:
  std::vector<std::shared_ptr<const void>> held_;
};

/// A null struct reads as one of zeros.
template <class Struct>
Struct copy_of(const Struct* given) {
  return given != nullptr ? *given : Struct{};
}

SluiceError to_c(Arena& arena, const Error& error);
SluiceCapabilities to_c(Arena& arena, const Capabilities& capabilities);
SluiceRelation to_c(Arena& arena, const Relation& relation);
SluiceColumn to_c(Arena& arena, const Column& column);
SluiceTable to_c(Arena& arena, const Table& table);
SluiceOption to_c(Arena& arena, const Option& option);
SluiceIndex to_c(Arena& arena, const Index& index);
SluiceTableSpec to_c(Arena& arena, const TableSpec& spec);
SluiceCondition to_c(Arena& arena, const Condition& condition);
SluiceSlice to_c(Arena& arena, const Slice& slice);
SluiceSelect to_c(Arena& arena, const Select& select);
SluiceRows to_c(Arena& arena, const Rows& rows);
SluiceChecksums to_c(Arena& arena, const Checksums& checksums);
SluiceWatch to_c(Arena& arena, const Watch& watch);
SluiceSessionFacts to_c(Arena& arena, const SessionFacts& facts);
SluiceLease to_c(Arena& arena, const Lease& lease);
SluiceLedgerEntry to_c(Arena& arena, const LedgerEntry& entry);
SluiceCommit to_c(Arena& arena, const Commit& commit);
SluicePublish to_c(Arena& arena, const Publish& publish);
SluicePublished to_c(Arena& arena, const Published& published);
SluicePart to_c(Arena& arena, const Part& part);
SluiceParts to_c(Arena& arena, const Parts& parts);
SluiceReplace to_c(Arena& arena, const Replace& replace);
SluiceLabel to_c(Arena& arena, const Label& label);
SluiceSqlRules to_c(Arena& arena, const SqlRules& rules);
SluiceReply to_c(Arena& arena, const Reply& reply);
/// It points to `open`.
SluiceLinks to_c(const OpenLink& open);
inline const char* to_c(Arena& /*arena*/, const std::string& text) { return text.c_str(); }

Error from_c(const SluiceError* given);
Capabilities from_c(const SluiceCapabilities* given);
Relation from_c(const SluiceRelation* given);
Column from_c(const SluiceColumn* given);
Table from_c(const SluiceTable* given);
Option from_c(const SluiceOption* given);
Index from_c(const SluiceIndex* given);
TableSpec from_c(const SluiceTableSpec* given);
Condition from_c(const SluiceCondition* given);
Slice from_c(const SluiceSlice* given);
Select from_c(const SluiceSelect* given);
Rows from_c(const SluiceRows* given);
Checksums from_c(const SluiceChecksums* given);
Watch from_c(const SluiceWatch* given);
SessionFacts from_c(const SluiceSessionFacts* given);
Lease from_c(const SluiceLease* given);
LedgerEntry from_c(const SluiceLedgerEntry* given);
Commit from_c(const SluiceCommit* given);
Publish from_c(const SluicePublish* given);
Published from_c(const SluicePublished* given);
Part from_c(const SluicePart* given);
Parts from_c(const SluiceParts* given);
Replace from_c(const SluiceReplace* given);
Label from_c(const SluiceLabel* given);
SqlRules from_c(const SluiceSqlRules* given);
Reply from_c(const SluiceReply* given);
OpenLink from_c(const SluiceLinks* given);
std::string from_c(const char* text);
std::vector<std::string> from_c(const char* const* texts, std::size_t count);

template <class T>
auto pointer_to_c(Arena& arena, const T& value) {
  return &arena.keep(to_c(arena, value));
}

template <class T>
auto array_to_c(Arena& arena, const std::vector<T>& values) {
  std::vector<decltype(to_c(arena, values.front()))> converted;
  converted.reserve(values.size());
  for (const T& value : values) converted.push_back(to_c(arena, value));
  return arena.keep(std::move(converted)).data();
}

template <class Struct>
auto from_c(const Struct* first, std::size_t count) {
  std::vector<decltype(from_c(first))> values;
  values.reserve(count);
  for (std::size_t i = 0; i < count; ++i) values.push_back(from_c(first + i));
  return values;
}

}  // namespace sluice::marshal
