#pragma once

#include <deque>
#include <vector>

#include "base/reasons.h"
#include "envelope/header.h"
#include "envelope/open.h"
#include "envelope/seal.h"
#include "tests/support/results.h"

namespace smgate::envelope {

using namespace std::literals;
using test::failed_with;
using test::must;
using test::succeeded;

inline constexpr v1::Suite kHybrid = v1::SUITE_SM2_SM4_GCM;
inline constexpr v1::Suite kDirect = v1::SUITE_SM2_DIRECT;

const engine::Engine& shared_engine();

struct Device {
  Device(std::string_view user, std::string_view name);

  Recipient recipient() const { return {address, 3, encryption.public_key}; }

  v1::Address address;
  engine::KeyPair signing = shared_engine().generate_key();
  engine::KeyPair encryption = shared_engine().generate_key();
  ReceiptKey receipt_key = ReceiptKey::random();
};

/// A valid header from alice/phone to bob, less what sealing fills in.
v1::Header draft_header(v1::Suite suite);

/// One envelope, and who is to open it.
struct Reading {
  v1::Envelope envelope;
  const Device* reader = nullptr;
  const Device* signer = nullptr;
  std::string tenant = "acme";
};

struct Opened {
  Status status;
  Bytes message{};
  ReceiptValue receipt{};
};

/// Parses each header, as a client does, and opens in one batch those that parse.
std::vector<Opened> open_all(const std::vector<Reading>& readings, decltype(open)& opener = open);

/// Refused for `reason`, with neither message nor receipt released.
::testing::AssertionResult refused(const Opened& opened, const Reason& reason);

class EnvelopeTest : public ::testing::Test {
 protected:
  /// From alice. `message` has to outlive the job.
  SealJob job_for(v1::Suite suite, ByteView message, const std::vector<const Device*>& readers);
  v1::Envelope sealed(SealJob job) const;
  /// From alice to bob's phone alone.
  v1::Envelope sealed(v1::Suite suite, std::string_view message = "secret");

  const engine::Engine& engine = shared_engine();
  const Device alice{"alice", "phone"};
  const Device alice_laptop{"alice", "laptop"};
  const Device bob{"bob", "phone"};
  const Device bob_desk{"bob", "desk"};
  const Device mallory{"mallory", "phone"};

 private:
  std::deque<std::vector<Recipient>> recipients_;
};

}  // namespace smgate::envelope
