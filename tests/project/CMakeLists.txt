sluice_test(project SOURCES model_test.cpp project_file_test.cpp selection_test.cpp template_test.cpp
            LIBRARIES sluice_project)
