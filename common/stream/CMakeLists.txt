find_package(OpenSSL REQUIRED)
allot_library(allot_stream FOLDERS . PUBLIC allot_local PRIVATE OpenSSL::Crypto)
