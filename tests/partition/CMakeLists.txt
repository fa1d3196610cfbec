sluice_test(partition SOURCES partition_test.cpp recipe_test.cpp stream_test.cpp LIBRARIES sluice_test_project ${RAPIDCHECK_LIBRARY})
