sluice_test(time SOURCES calendar_test.cpp property_test.cpp spelling_test.cpp LIBRARIES sluice_time
            ${RAPIDCHECK_LIBRARY})
