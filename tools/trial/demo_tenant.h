#pragma once

#include <map>
#include <mutex>

#include "sdk/cpp/backend.h"
#include "sdk/cpp/device.h"
#include "tools/trial/report.h"

namespace smgate::tools {

/// How one kind of attack ended.
struct Defence {
  bool held = false;
  std::string at_gateway;  ///< When it was submitted.
  std::string at_device;   ///< When it was handed straight to its reader, as a rogue gateway could.
};

struct Defences {
  Defence tampered;
  Defence forged;
  Defence replayed;
};

/// One tenant's part in the demo. Alice sends everything to each of four users: Bob is online,
/// Carol comes online afterwards, and the gateway holds the keys of two bots.
class DemoTenant {
 public:
  static constexpr size_t kEnrolled = 3;
  static constexpr size_t kHeld = 2;

  /// Enrols the devices, in folders under `folder`.
  static Result<std::unique_ptr<DemoTenant>> create(const v1::Credential& credential,
                                                    const std::filesystem::path& folder);

  /// Sends the payloads, and the first again with SM2 alone. Everyone then reads what is waiting.
  Status exchange(const std::vector<Bytes>& payloads);
  static size_t messages_for(size_t payloads) { return (kEnrolled - 1 + kHeld) * payloads + 1; }

  /// Sends Bob one more message, and around it the attacks.
  Result<Defences> attack();

  /// So far. Only this may be called during `exchange`.
  size_t delivered() {
    const std::scoped_lock lock(mutex_);
    return tally_.delivered;
  }
  const Tally& tally() const { return tally_; }
  size_t delivered_to(const std::string& user) { return delivered_[user]; }
  size_t delivered_direct() const { return delivered_direct_; }

 private:
  /// A message that Alice has sent.
  struct Expected {
    std::string to;
    const Bytes* body = nullptr;
    bool direct = false;
    Instant sent_at{};
    bool delivered = false;
    bool answered = false;
  };

  DemoTenant(sdk::Backend backend, std::filesystem::path folder, sdk::Device alice, sdk::Device bob,
             sdk::Device carol);

  Result<sdk::Outgoing> compose(const std::string& to, const Bytes& body, bool direct = false);
  Status send(const std::vector<sdk::Outgoing>& messages);
  Status send_all(const std::vector<Bytes>& payloads);
  Status catch_up();
  void check(const sdk::Message& message);
  void check(const sdk::Receipt& receipt);

  Result<v1::Acceptance> submit(const v1::Envelope& envelope);
  Result<Defence> try_on_both(const v1::Envelope& envelope);
  Result<v1::Envelope> forge(const sdk::Outgoing& message);

  sdk::Backend backend_;
  std::filesystem::path folder_;
  sdk::Device alice_;
  sdk::Device bob_;
  sdk::Device carol_;
  sdk::Handlers handlers_;

  std::mutex mutex_;  ///< Guards the rest, while readers run.
  std::map<sdk::MessageId, Expected> expected_;
  std::map<std::string, size_t> delivered_;
  size_t delivered_direct_ = 0;
  Tally tally_;
};

}  // namespace smgate::tools
