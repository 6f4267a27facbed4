#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <vector>

#include "gateway/store/blob_store.h"
#include "gateway/store/mail_store.h"
#include "gateway/store/peers.h"
#include "gateway/store/record_store.h"

namespace smgate::gateway {

inline constexpr Reason kStoreTooNew{Code::kFailedPrecondition, "STORE_TOO_NEW"};

/// A store as an operator sees it. The totals are over all tenants, and may be seconds old.
struct StoreState {
  /// A primary and its replicas.
  struct Group {
    std::string name;
    std::string primary;  ///< HOST:PORT, or empty while there is none.
    uint32_t replicas = 0;
    uint32_t required_replicas = 0;
    uint64_t failovers = 0;  ///< That this gateway has seen.
    std::string problem;     ///< Why it cannot take writes, or empty.
  };

  std::string engine;
  uint64_t waiting = 0;  ///< Deliveries.
  uint64_t stored_bytes = 0;
  uint64_t capacity_bytes = 0;  ///< Zero if unknown.
  std::vector<Group> groups;    ///< None if it is embedded.
};

/// A fault that a store has met in its own work, which no caller was told of.
struct Incident {
  std::string_view fault;  ///< Its counter's name, a literal.
  std::string line;
};

class StoreFiles;

/// An open store of any engine. Destroying it finishes the changes that it has been given.
class Store {
 public:
  virtual ~Store() = default;

  virtual MailStore& mail() = 0;
  virtual RecordStore& records() = 0;
  virtual BlobStore& blobs() = 0;
  /// Null unless the store is kept in this machine's files.
  virtual StoreFiles* files() { return nullptr; }
  /// Null unless other gateways may write this store too.
  virtual Peers* peers() { return nullptr; }

  /// Gives the space of what has been deleted back to the disk, where that is worth its cost, and
  /// plans the next compaction. Call it about twice a minute, from one thread. Blocks.
  virtual Status reclaim(const std::stop_token& stop) = 0;

  /// Removes a tenant's records, mail and blobs, and refuses its later changes. Its mail may stay
  /// in the files until `reclaim`; the rest, and the earlier values of its record in the
  /// deployment, do not. After a crash, call it again. Blocks.
  virtual Status erase(TenantId tenant) = 0;

  /// Lets a commit wait so long for others to share its sync. False if this store cannot.
  virtual bool set_commit_window(std::chrono::microseconds /*window*/) { return false; }

  /// Room left for the store to grow in. Does not block, and nor do the two below.
  virtual uint64_t free_bytes() const = 0;
  /// Whether it can take writes now, and if not, why.
  virtual Status health() const { return {}; }
  virtual StoreState state() const = 0;
  /// Those since the last call.
  virtual std::vector<Incident> take_incidents() { return {}; }
};

}  // namespace smgate::gateway
