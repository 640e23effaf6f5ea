allot_tests(stream_tests FOLDERS . LINK allot_stream_services)
