smgate_test(base_test SOURCES base_test.cc byte_io_test.cc file_test.cc)
