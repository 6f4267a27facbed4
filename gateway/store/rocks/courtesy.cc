#include "gateway/store/rocks/courtesy.h"

#include <sys/resource.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "gateway/store/rocks/pace.h"

namespace smgate::gateway::rocks {
namespace {

// The pools belong to the process. A burst of mail may fill a write buffer in a quarter second.
constinit Pace flushing(std::chrono::milliseconds(250));
constinit Pace compacting(std::chrono::seconds(2));

struct Job {
  Pace* pace = nullptr;
  Instant stint_began{};
};
thread_local Job current_job;

void begin_job(Pace& pace) {
  Courtesy::give_way();
  current_job = {&pace, instant_now()};
  pace.begin_job(current_job.stint_began);
}

void end_job(Pace& pace) {
  current_job = {};
  pace.end_job(instant_now());
}

}  // namespace

void Courtesy::give_way() {
  constexpr int kNiceness = 6;  // A quarter of another thread's share.
  thread_local bool done = false;
  if (std::exchange(done, true)) return;
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNiceness);
}

void Courtesy::rest_if_due() {
  const Instant now = instant_now();
  if (current_job.pace == nullptr || now - current_job.stint_began < Pace::kStint) return;
  std::this_thread::sleep_for(current_job.pace->take_rest(now));
  current_job.stint_began = instant_now();
}

void Courtesy::OnFlushBegin(rocksdb::DB* /*db*/, const rocksdb::FlushJobInfo& /*job*/) {
  begin_job(flushing);
}

void Courtesy::OnFlushCompleted(rocksdb::DB* /*db*/, const rocksdb::FlushJobInfo& /*job*/) {
  end_job(flushing);
}

void Courtesy::OnCompactionBegin(rocksdb::DB* /*db*/, const rocksdb::CompactionJobInfo& /*job*/) {
  begin_job(compacting);
}

void Courtesy::OnCompactionCompleted(rocksdb::DB* /*db*/,
                                     const rocksdb::CompactionJobInfo& /*job*/) {
  end_job(compacting);
}

}  // namespace smgate::gateway::rocks
