allot_tests(transport_tests FOLDERS . LINK allot_local allot_link allot_stream)
