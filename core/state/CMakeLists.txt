sluice_library(
  sluice_state
  SOURCES catalog.cpp change_scanner.cpp checksum_scan.cpp
          claimed_table.cpp facts.cpp holders.cpp lease.cpp ledger_writer.cpp owner.cpp status.cpp
          unfinished.cpp upgrade.cpp write_context.cpp
  PUBLIC sluice_plan sluice_warehouse)
