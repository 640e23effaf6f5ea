find_program(CAPNP capnp REQUIRED)
find_program(PYTHON3 python3 REQUIRED)
# Static, because loading them would cost every command more than its work does.
find_library(CAPNP_ARCHIVE libcapnp.a REQUIRED)
find_library(KJ_ARCHIVE libkj.a REQUIRED)

# allot_schema(TARGET SCHEMA HEADER...): gives TARGET encode() and decode() for every struct in SCHEMA, whose C++
# twins are in the headers. All paths are from the project's root.
function(allot_schema target schema)
  set(generated "${PROJECT_BINARY_DIR}/generated")
  set(stem "${generated}/${schema}")
  add_custom_command(
    OUTPUT "${stem}.h" "${stem}.codec.h" "${stem}.codec.cpp"
    COMMAND "${PYTHON3}" scripts/generate-codec "${CAPNP}" "${generated}" "${schema}" ${ARGN}
    DEPENDS "${PROJECT_SOURCE_DIR}/${schema}" "${PROJECT_SOURCE_DIR}/scripts/generate-codec"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Generating the codec for ${schema}")
  # A target of its own, or generating would wait for all that TARGET links to be compiled.
  string(MAKE_C_IDENTIFIER "allot_codec_${schema}" codec)
  add_custom_target(${codec} DEPENDS "${stem}.codec.cpp")
  add_dependencies(${target} ${codec})
  target_sources(${target} PRIVATE "${stem}.codec.cpp")
  target_include_directories(${target} PRIVATE "${generated}")
  target_link_libraries(${target} PRIVATE "${CAPNP_ARCHIVE}" "${KJ_ARCHIVE}" Threads::Threads)
endfunction()
