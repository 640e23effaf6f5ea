allot_tests(reliable_stream_tests FOLDERS . LINK allot_steps)
