# Headers are enough, and they have no CMake package where they come alone. Boost has this one from 1.81 on.
find_path(BOOST_HEADERS boost/url.hpp REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

file(GLOB page_files CONFIGURE_DEPENDS page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(entries "")
foreach(path IN LISTS page_files)
  get_filename_component(name "${path}" NAME)
  file(READ "${path}" text)
  string(APPEND entries "{\"${name}\", R\"page(${text})page\"},\n")
endforeach()
configure_file(page_files.cpp.in "${PROJECT_BINARY_DIR}/generated/gateway/page_files.cpp" @ONLY)

allot_library(allot_http FOLDERS http PUBLIC allot_system PRIVATE ZLIB::ZLIB OpenSSL::SSL)
target_include_directories(allot_http SYSTEM PRIVATE "${BOOST_HEADERS}")
allot_library(allot_gateway FOLDERS . relay PUBLIC allot_client allot_http allot_stream PRIVATE PkgConfig::sodium)
target_sources(allot_gateway PRIVATE "${PROJECT_BINARY_DIR}/generated/gateway/page_files.cpp")
allot_library(allot_api FOLDERS api PUBLIC allot_gateway PRIVATE allot_terminal PkgConfig::sodium)

allot_program(allot-web main.cpp allot_api)
