#pragma once

#include "base/encoding.h"
#include "base/file.h"
#include "tests/support/gateway_process.h"
#include "tests/support/kvrocks_cluster.h"
#include "tests/support/results.h"

namespace smgate::test {

/// Two `smgate serve` processes over real Kvrocks servers, which know of each other.
struct Deployment {
  explicit Deployment(KvrocksCluster::Shape shape = {}, const std::string& kvrocks_keys = {})
      : kvrocks(std::move(shape)),
        config("[server]\nmaster_key = \"" + make_master_key() + "\"\n" + kvrocks.toml() +
               kvrocks_keys),
        a(config),
        b(config) {}

  /// The same rights, tried at `first` and then at the other.
  template <class Holder>
  Holder starting_at(const GatewayProcess& first, Holder holder) const {
    v1::Contact& contact = *holder.mutable_contact();
    contact.clear_addresses();
    contact.add_addresses(first.address());
    contact.add_addresses((&first == &a ? b : a).address());
    return holder;
  }

  ScratchDir scratch;
  KvrocksCluster kvrocks;
  const std::string config;
  GatewayProcess a;
  GatewayProcess b;

 private:
  std::string make_master_key() const {
    const std::filesystem::path file = scratch.path() / "master.key";
    must(write_private_file(file, to_hex(random_bytes(32)), IfExists::kFail));
    return file;
  }
};

}  // namespace smgate::test
