sluice_test(ledger SOURCES checkpoint_test.cpp storage_test.cpp LIBRARIES sluice_write ${RAPIDCHECK_LIBRARY})
