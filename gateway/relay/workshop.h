#pragma once

#include "gateway/batcher/batcher.h"
#include "gateway/batcher/blocking_pool.h"
#include "gateway/custody/opening.h"
#include "gateway/relay/admission.h"

namespace smgate::gateway {

/// Work whose items are spread over engine batches, and which goes on when the last is done.
class Countdown {
 public:
  /// `then` runs on the worker that finishes the last item, and must keep the items alive.
  Countdown(size_t items, Task then) : left_(items), then_(std::move(then)) {}

  void item_done() {
    if (left_.fetch_sub(1, std::memory_order_acq_rel) == 1) then_();
  }

  Instant started() const { return started_; }

 private:
  const Instant started_ = instant_now();
  std::atomic<size_t> left_;
  Task then_;
};

template <class Job>
struct Counted {
  Job job;
  std::shared_ptr<Countdown> countdown;
};

/// What all the tenants' mailrooms share: the threads, and the batchers in front of the engine.
/// Thread-safe.
struct Workshop {
  Workshop(const Context& shared, WorkerPool& crypto_pool, SideLane& lane, BlockingPool& read_pool);

  const Context& context;
  SideLane& side_lane;
  BlockingPool& readers;
  Batcher<Counted<Applicant*>> admissions;
  Batcher<Counted<OpeningJob>> openings;

  std::atomic<bool> disk_is_full = false;
  std::atomic<bool> draining = false;
};

}  // namespace smgate::gateway
