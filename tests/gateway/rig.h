#pragma once

#include "envelope/seal.h"
#include "gateway/app/core.h"
#include "tests/gateway/call.h"
#include "tests/gateway/faulty_disk.h"
#include "tests/support/scratch_dir.h"

namespace smgate::test {

using SubmitCall = Call<v1::SubmitRequest, v1::SubmitResponse>;
using SubscribeCall = Call<v1::SubscribeRequest, v1::SubscribeResponse>;
using Deliveries = std::vector<v1::Delivery>;
using Texts = std::vector<std::string>;

/// A device that holds its own keys.
struct Phone {
  std::string tenant;
  v1::Address address;
  engine::KeyPair signing;
  engine::KeyPair encryption;
  envelope::ReceiptKey receipt_key = envelope::ReceiptKey::random();

  envelope::Recipient recipient() const { return {address, 1, encryption.public_key}; }
};

struct Opened {
  Bytes text;
  Bytes receipt;
};

/// The gateway's real core, engine and RocksDB in this process, with a clock that tests can move.
/// It starts with the tenant "acme", which allows gateway custody, and its users ann and bo.
class Rig : public testing::Test {
 protected:
  Rig();

  /// Cuts the power, and starts again under `config`.
  void restart();
  gateway::Services services() { return core->services(); }
  Time now() const { return system_time() + clock_offset.load(); }

  void add_tenant(const std::string& name, bool gateway_custody = true);
  gateway::Caller operator_of(const std::string& tenant = "acme");
  v1::UserResult put_device(const std::string& tenant, const std::string& user,
                            const v1::DeviceSpec& spec);
  Phone make_phone(const std::string& user, const std::string& device,
                   const std::string& tenant = "acme") const;
  Phone add_phone(const std::string& user, const std::string& device = "phone",
                  const std::string& tenant = "acme");
  v1::Address add_held_device(const std::string& user);
  void revoke(const v1::Address& device);

  v1::CreateTokenResponse create_token(const Texts& users = {}, const std::string& tenant = "acme");
  gateway::Caller backend(const Texts& users = {}, const std::string& tenant = "acme");
  gateway::Caller session(const Phone& phone);

  /// For the right devices, with a new id, unless `adjust` says otherwise.
  using Adjust = std::function<void(v1::Header&, std::vector<envelope::Recipient>&)>;
  v1::Submission seal(const Phone& from, const std::string& to, const Bytes& text,
                      const Adjust& adjust = {},
                      const std::vector<v1::Attachment>& attachments = {});
  Opened open(const Phone& reader, const v1::Delivery& delivery);
  Texts texts(const Phone& reader, const Deliveries& deliveries);

  SubmitCall submit_call(const gateway::Caller& caller);
  static v1::SubmitRequest batch_of(const std::vector<v1::Submission>& submissions);
  /// Each on a call of its own. The outcome is the reason, "accepted" or "duplicate".
  v1::SubmitResult submit(const gateway::Caller& caller, const v1::Submission& submission);
  std::string outcome(const gateway::Caller& caller, const v1::Submission& submission);
  static std::string outcome(const v1::SubmitResult& result);
  void send(const Phone& from, const std::string& to, const Bytes& text);

  SubscribeCall subscribe(const gateway::Caller& caller, const v1::Subscription& start = {});
  static Deliveries receive(SubscribeCall& call, size_t count);
  /// What is waiting, without acknowledging it.
  Deliveries waiting(const gateway::Caller& caller, const v1::Subscription& start = {});
  static v1::SubscribeRequest ack_of(const v1::Position& position, const Bytes& receipt = {});
  /// On a call of its own. The outcome is the reason, or "settled".
  std::string acknowledge(const gateway::Caller& caller, const v1::Position& position,
                          const Bytes& receipt = {});

  uint64_t faults(const std::string& name);

  ScratchDir scratch;
  FaultyDisk disk;
  const engine::Engine engine = must(engine::Engine::create());
  gateway::DataKey master_key = gateway::DataKey::random();
  gateway::Config config;
  std::atomic<std::chrono::milliseconds> clock_offset{};
  std::unique_ptr<gateway::Core> core;
  Phone ann;
  Phone bo;
};

}  // namespace smgate::test
