allot_tests(pmi_tests FOLDERS . LINK allot_pmi)
