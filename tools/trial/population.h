#pragma once

// The load generator's tenants, users and groups.

#include <unordered_map>
#include <vector>

#include "engine/engine.h"
#include "envelope/seal.h"
#include "sdk/cpp/connection.h"
#include "tools/trial/load.h"
#include "tools/trial/test_bed.h"

namespace smgate::tools {

struct LoadUser {
  size_t tenant = 0;
  bool held = false;  ///< The gateway has its keys, and those in `identity` are unused.
  sdk::Identity identity;
  envelope::Recipient recipient;
};

struct LoadGroup {
  std::string id;
  std::vector<size_t> members{};  ///< Sorted.
};

/// Users are named by their places in `Population::users`.
struct LoadTenant {
  v1::Credential backend;
  std::vector<size_t> senders{};
  std::vector<size_t> recipients{};
  std::unordered_map<std::string, size_t> users_by_id{};
  std::vector<LoadGroup> groups{};
};

struct Population {
  std::vector<LoadTenant> tenants;
  std::vector<LoadUser> users;  ///< Those who take part.
};

/// Registers them all with the gateway, and also those who are enrolled and take no part.
Result<Population> populate(const engine::Engine& engine, const TestBed& bed,
                            const LoadOptions& options);

}  // namespace smgate::tools
