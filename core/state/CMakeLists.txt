sluice_library(
  sluice_state
  SOURCES catalog.cpp change_scanner.cpp checksum_scan.cpp claimed_table.cpp extents.cpp facts.cpp holders.cpp inspection.cpp lease.cpp
          ledger_writer.cpp ledgers.cpp orphans.cpp owner.cpp ownership.cpp private_flags.cpp problems.cpp status.cpp unfinished.cpp
          view_claims.cpp window_counts.cpp write_context.cpp
  PUBLIC sluice_plan sluice_warehouse)
