#pragma once

#include <bitset>
#include <cstdint>

#include "base/random.h"

namespace smgate::gateway {

// The store knows things by random numbers, never by names. Being random, they need no counter that
// a restore could rewind or two gateways could race for.
enum class TenantId : uint64_t {};
enum class MailboxId : uint64_t {};

/// Owns the records that belong to no tenant.
inline constexpr TenantId kDeployment{0};
/// Owns the audit log, whose writes so do not race with the deployment's. It lives beside them.
inline constexpr TenantId kAuditLog{2};

/// Numbers a tenant's deliveries, across all its mailboxes, in order of acceptance and with gaps.
using Sequence = uint64_t;

template <class Id>
constexpr uint64_t number_of(Id id) {
  return static_cast<uint64_t>(id);
}

/// Mailboxes fall evenly into shards, so that a set of them can be shared out without being listed.
using Shards = std::bitset<256>;

inline size_t shard_of(MailboxId mailbox) { return (number_of(mailbox) >> 1) % Shards().size(); }

/// Never zero.
template <class Id = uint64_t>
Id random_id() {
  return static_cast<Id>(random_u64() | 1);
}

}  // namespace smgate::gateway
