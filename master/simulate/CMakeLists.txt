find_package(ZLIB REQUIRED)

allot_library(allot_simulate FOLDERS . PUBLIC allot_scheduler PRIVATE allot_system ZLIB::ZLIB)
