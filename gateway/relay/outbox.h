#pragma once

#include <list>

#include "gateway/arena.h"
#include "gateway/relay/workshop.h"

namespace smgate::gateway {

/// Packs one subscription's deliveries into responses, has those in gateway custody opened, and
/// lets the responses out in the order in which they were packed. Use it on the tenant's strand.
class Outbox {
 public:
  /// Runs a task on the strand, from any thread, and keeps the outbox's owner alive until then.
  using Poster = std::function<void(Task)>;

  Outbox(Workshop& workshop, const Tenant& tenant, SideLane::Pass& pass, uint64_t epoch,
         std::function<Poster()> make_poster)
      : workshop_(workshop),
        tenant_(tenant),
        pass_(pass),
        epoch_(epoch),
        make_poster_(std::move(make_poster)) {}

  /// Returns the bytes that the delivery counts for.
  size_t add(const Posted& posted);
  /// Ends the response being packed, or an empty one, with `news` merged into it.
  void close(const v1::SubscribeResponse& news, size_t news_bytes);

  bool is_packing() const { return packing_ != nullptr; }
  bool empty() const { return !packing_ && closed_.empty(); }

  /// Calls `write(response, bytes)` for each response that is ready.
  template <class Write>
  void drain_into(Write write) {
    for (; !closed_.empty() && closed_.front()->ready; closed_.pop_front()) {
      Parcel& parcel = *closed_.front();
      leaving_.push_back({instant_now(), static_cast<size_t>(parcel.response->deliveries_size()),
                          std::move(parcel.arrivals)});
      write(*parcel.response, parcel.bytes);
    }
  }
  /// The oldest response given to `write` has left.
  void note_written();

 private:
  struct Parcel {
    const ArenaPtr<v1::SubscribeResponse> response = make_in_arena<v1::SubscribeResponse>();
    size_t bytes = 0;
    std::vector<std::pair<Posted, v1::Delivery*>> to_open;
    std::vector<Instant> arrivals;
    bool ready = false;
  };
  struct Leaving {
    Instant since;
    size_t deliveries = 0;
    std::vector<Instant> arrivals;
  };

  Parcel& packing();
  void dispatch();

  Workshop& workshop_;
  const Tenant& tenant_;
  SideLane::Pass& pass_;
  const uint64_t epoch_;
  const std::function<Poster()> make_poster_;

  std::shared_ptr<Parcel> packing_;
  std::deque<std::shared_ptr<Parcel>> closed_;
  std::list<Leaving> leaving_;  ///< A list takes no memory while the reader is idle.
  uint64_t acks_settled_ = 0;   ///< Every response repeats the latest count.
};

}  // namespace smgate::gateway
