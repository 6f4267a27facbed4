// Debian's RocksDB is not instrumented, so ThreadSanitizer sees its memcpy and memcmp but not the
// atomics that order them. This hides races with one side inside that library, or inside a scan:
// that reads RocksDB's own memory, and the writer's stack may be too old to be matched.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the runtime looks for this name.
extern "C" const char* __tsan_default_suppressions() {
  return "race:librocksdb.so\n"
         "race:smgate::gateway::rocks::Database::scan\n";
}
