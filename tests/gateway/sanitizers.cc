// Debian's RocksDB is not instrumented, so ThreadSanitizer sees its memcpy and memcmp but not the
// atomics that order them. This hides only races with one side inside that library.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the runtime looks for this name.
extern "C" const char* __tsan_default_suppressions() { return "race:librocksdb.so\n"; }
