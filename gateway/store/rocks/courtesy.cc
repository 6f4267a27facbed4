#include "gateway/store/rocks/courtesy.h"

#include <sys/resource.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "gateway/store/rocks/pace.h"

namespace smgate::gateway::rocks {
namespace {

using std::chrono::steady_clock;

/// A burst of mail may fill the other write buffer in about this time.
constexpr auto kMostRestInFlush = std::chrono::milliseconds(250);
constexpr auto kMostRestInCompaction = std::chrono::seconds(2);

Pace& pace() {
  thread_local Pace own;
  return own;
}

}  // namespace

void Courtesy::give_way() {
  constexpr int kNiceness = 6;  // A quarter of another thread's share.
  thread_local bool done = false;
  if (std::exchange(done, true)) return;
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNiceness);
}

void Courtesy::rest_if_due() { std::this_thread::sleep_for(pace().take_rest(steady_clock::now())); }

void Courtesy::OnFlushBegin(rocksdb::DB* /*db*/, const rocksdb::FlushJobInfo& /*job*/) {
  give_way();
  pace().begin_job(steady_clock::now(), kMostRestInFlush);
}

void Courtesy::OnFlushCompleted(rocksdb::DB* /*db*/, const rocksdb::FlushJobInfo& /*job*/) {
  pace().end_job(steady_clock::now());
}

void Courtesy::OnCompactionBegin(rocksdb::DB* /*db*/, const rocksdb::CompactionJobInfo& /*job*/) {
  give_way();
  pace().begin_job(steady_clock::now(), kMostRestInCompaction);
}

void Courtesy::OnCompactionCompleted(rocksdb::DB* /*db*/,
                                     const rocksdb::CompactionJobInfo& /*job*/) {
  pace().end_job(steady_clock::now());
}

}  // namespace smgate::gateway::rocks
