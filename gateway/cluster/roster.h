#pragma once

#include <map>
#include <mutex>

#include "gateway/cluster/news.h"
#include "gateway/directory/identity.h"

namespace smgate::v1 {
class Gateway;
}

namespace smgate::gateway {

/// The gateways on the store, as they describe themselves. It serves only to show them and to list
/// their addresses: no promise rests on it. Thread-safe.
class Roster {
 public:
  Roster(const Context& context, Identity& identity) : context_(context), identity_(identity) {}

  /// False until this gateway listens.
  bool describe_self(news::Card& card) const;
  /// True if that gateway has started since it was last heard from.
  bool note(const news::Card& card);
  /// Drops those that have been silent for long, and gives the others' addresses to the identity.
  void update();

  /// This gateway first.
  std::vector<v1::Gateway> list() const;

 private:
  struct Entry {
    std::vector<std::string> addresses;
    Bytes tls_root_digest;
    std::string version;
    Time started_at{};
    Time seen_at{};
  };

  const Context& context_;
  Identity& identity_;
  const Time started_at_ = system_time();

  mutable std::mutex mutex_;  ///< Guards `others_`.
  std::map<std::string, Entry> others_;
};

}  // namespace smgate::gateway
