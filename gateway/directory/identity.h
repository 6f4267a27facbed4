#pragma once

#include <memory>
#include <mutex>

#include "gateway/store/vault.h"
#include "smgate/v1/common.pb.h"

namespace smgate::gateway {

/// Who the deployment is. First start makes it. Thread-safe once loaded.
class Identity {
 public:
  /// How clients reach this gateway, which is known only once it listens.
  struct Front {
    v1::Contact contact;
    std::vector<engine::Digest> certificate_hashes;
  };

  /// The addresses of the other gateways on a shared store.
  struct Neighbours {
    std::vector<std::string> up;
    std::vector<std::string> down;
  };

  Status load(const engine::Engine& engine, Vault& deployment);

  const engine::KeyPair& key() const { return key_; }
  std::string operator_token() const;
  /// Blocks until the new one is on disk.
  Status replace_operator_token(Vault& deployment);

  std::shared_ptr<const Front> front() const;
  /// Fills in the contact's key.
  void set_front(Front front);

  /// Every gateway's addresses, this one's first. With `spread`, any that is up may be first.
  v1::Contact contact(bool spread) const;
  void set_neighbours(Neighbours neighbours);

  /// Tells this gateway from the others, also after a restart. Empty until it listens.
  std::string gateway_name() const;
  void set_gateway_name(std::string name);

 private:
  engine::KeyPair key_;

  mutable std::mutex mutex_;  ///< Guards all below.
  std::string operator_token_;
  std::shared_ptr<const Front> front_ = std::make_shared<Front>();
  Neighbours neighbours_;
  std::string gateway_name_;
};

}  // namespace smgate::gateway
