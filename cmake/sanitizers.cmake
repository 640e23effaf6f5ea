# A daemon's standard error goes to a log that no test reads, and a job's environment is not ours. So under a sanitizer
# each program has it compiled in that reports go to files, in a place that every user can write. The file
# sanitizer-reports in the build directory holds how their names begin.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  string(MD5 allot_build_hash "${PROJECT_BINARY_DIR}")
  set(ALLOT_SANITIZER_REPORTS "/tmp/allot-sanitizer-${allot_build_hash}")
  file(WRITE "${PROJECT_BINARY_DIR}/sanitizer-reports" "${ALLOT_SANITIZER_REPORTS}")
endif()

# allot_sanitizer_defaults(TARGET LOG_PATH)
function(allot_sanitizer_defaults target log_path)
  if(ALLOT_SANITIZER_REPORTS)
    target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests/sanitizers/defaults.cpp")
    target_compile_definitions(${target} PRIVATE ALLOT_SANITIZER_LOG="${log_path}")
    if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
      target_compile_definitions(${target} PRIVATE ALLOT_THREAD_SANITIZER)
    endif()
  endif()
endfunction()
