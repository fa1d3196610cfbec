#pragma once

// Accounts of raw usage rows. Each holds many independent cases, and is advised on once.

#include "tests/advisor/account.hpp"

namespace sluice::testing {

struct WarehouseCase {
  WarehouseSpec spec;
  std::string expected;  ///< A suppression, or a signal with its savings and its change.
};

extern const std::vector<WarehouseCase> enterprise_cases;
extern const std::vector<WarehouseCase> standard_cases;

void add_view(Account& account, const std::string& name, const std::string& warehouse, int reads, double seconds,
              double gb);

const advisor::Advice& warehouses();
const advisor::Advice& standard_edition();
const advisor::Advice& spill();
const advisor::Advice& models();
const advisor::Advice& queries_and_ai();
const advisor::Advice& deferrals();
const advisor::Advice& own_runs();

}  // namespace sluice::testing
