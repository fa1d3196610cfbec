sluice_test(template SOURCES secret_test.cpp template_test.cpp LIBRARIES sluice_project)
