#pragma once

#include "sdk/cpp/feed.h"
#include "tools/trial/workload.h"

namespace smgate::tools {

/// A lane is one connection, with a stream each way: a tenant's backend's, or one device's.
inline size_t lane_of(const Workload& workload, size_t user) {
  return workload.options().stream_per_device ? user : workload.population().users[user].tenant;
}

/// What reading found amiss, besides what the parcels show.
struct Anomalies {
  size_t wrong = 0;
  size_t repeated = 0;
  size_t out_of_order = 0;  ///< Came after a later message between the same two lanes.

  Anomalies& operator+=(const Anomalies& other);
};

/// Files what comes on one lane in its parcels, and acknowledges it. It does no cryptography.
class Collector {
 public:
  Collector(const Workload& workload, size_t lane, sdk::Feed& feed)
      : workload_(workload), lane_(lane), feed_(feed) {}

  /// `parcels` have consecutive numbers. Gives the number of receipts that were right and new.
  Result<size_t> take(v1::SubscribeResponse& response, std::span<Parcel> parcels);

  const Anomalies& anomalies() const { return anomalies_; }

 private:
  /// The user at this address in the lane's tenant, or `SIZE_MAX`.
  size_t user_at(const v1::Address& address) const;
  /// Likewise, if this lane reads that mailbox.
  size_t reader_of(const v1::Delivery& delivery) const;
  void take_message(v1::Delivery& delivery, std::span<Parcel> parcels, Instant now, v1::Ack& ack);
  bool take_receipt(const v1::Delivery& delivery, std::span<Parcel> parcels);

  const Workload& workload_;
  const size_t lane_;
  sdk::Feed& feed_;
  v1::Header header_;                               ///< Reused, to spare allocations.
  std::unordered_map<size_t, size_t> latest_from_;  ///< A parcel's number, by the sender's lane.
  Anomalies anomalies_;
};

}  // namespace smgate::tools
