pkg_check_modules(pmix REQUIRED IMPORTED_TARGET pmix)

allot_library(allot_pmi FOLDERS pmi PUBLIC allot_steps allot_local PRIVATE PkgConfig::pmix)
allot_program(allot-pmi pmi/main.cpp allot_pmi)
add_dependencies(allot-supervisor allot-pmi)

configure_file(allot-rsh "${PROJECT_BINARY_DIR}/bin/allot-rsh" COPYONLY)
install(PROGRAMS allot-rsh TYPE BIN)
