sluice_test(postgres SOURCES config_test.cpp connection_test.cpp copy_test.cpp hidden_rows_test.cpp hook_test.cpp neighbour_test.cpp
                             rows_test.cpp run_test.cpp security_test.cpp site_test.cpp swap_test.cpp types_test.cpp views_test.cpp
            LIBRARIES sluice_test_project sluice_test_postgres sluice::rows)
