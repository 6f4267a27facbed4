#pragma once

// The load generator's untimed parts: making the users and the mail, and checking what came.

#include <vector>

#include "engine/engine.h"
#include "envelope/seal.h"
#include "sdk/cpp/connection.h"
#include "tools/trial/load.h"
#include "tools/trial/report.h"
#include "tools/trial/test_bed.h"

namespace smgate::tools {

struct LoadUser {
  size_t tenant = 0;
  bool held = false;  ///< The gateway has its keys, and those in `identity` are unused.
  sdk::Identity identity;
  envelope::Recipient recipient;
};

/// One message, and what became of it. Its id is its index.
struct Parcel {
  size_t sender = 0;
  size_t recipient = 0;
  v1::Submission submission;
  envelope::ReceiptValue receipt{};

  // Written by the thread that sends it.
  Instant sent_at{};
  bool accepted = false;
  // By the one that reads the recipient's mailbox.
  Instant delivered_at{};
  v1::Delivery delivery;
  // By the one that reads the sender's.
  bool answered = false;
};

struct Workload {
  std::vector<v1::Credential> backends;  ///< One for each tenant.
  std::vector<LoadUser> users;
  std::vector<Parcel> parcels;  ///< In the order of sending, with the tenants taking turns.
};

/// The parcel that an id names, or `SIZE_MAX`.
size_t index_of(ByteView message_id);

/// Registers the tenants and users, and seals every message.
Result<Workload> prepare_workload(const engine::Engine& engine, const TestBed& bed,
                                  const LoadOptions& options);

/// Opens every delivery and compares it with what was sent.
Tally check_workload(const engine::Engine& engine, const Workload& workload, size_t message_size);

}  // namespace smgate::tools
