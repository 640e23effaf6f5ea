# Stands in for NVIDIA's library, here and in integration/node.
add_library(fake_nvml SHARED fakes/nvml.cpp)
allot_compile_settings(fake_nvml)
target_compile_options(fake_nvml PRIVATE -fno-sanitize=all)  # like the real one, whose types we only imitate
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fakes")

allot_tests(worker_tests FOLDERS core hardware host launch protocol LINK allot_worker allot_supervisor)
target_compile_definitions(worker_tests PRIVATE FAKE_NVML="$<TARGET_FILE:fake_nvml>")
add_dependencies(worker_tests fake_nvml)

add_executable(signal_printer fakes/signal_printer.cpp)
allot_compile_settings(signal_printer)

# A program of their own, since a supervisor reaps and kills all children of its process.
allot_tests(supervisor_tests FOLDERS supervisor steps LINK allot_supervisor)
target_compile_definitions(supervisor_tests PRIVATE ALLOT_PROGRAMS="$<TARGET_FILE_DIR:allot-pmi>"
                           SIGNAL_PRINTER="$<TARGET_FILE:signal_printer>")
add_dependencies(supervisor_tests allot-pmi signal_printer)

allot_tests(pmi_tests FOLDERS steps/pmi LINK allot_pmi)
