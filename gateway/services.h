#pragma once

#include "gateway/admin/administration.h"
#include "gateway/attachments/attachments.h"
#include "gateway/custody/crypto_desk.h"
#include "gateway/directory/login.h"
#include "gateway/relay/relay.h"

namespace smgate::gateway {

/// What a transport calls.
struct Services {
  const Context& context;
  const Access& access;
  const Tenants& tenants;
  const Registrar& registrar;
  const Administration& administration;
  CryptoDesk& crypto;
  LoginDesk& logins;
  Relay& relay;
  Attachments& attachments;
  BlockingPool& readers;  ///< For calls that only read.
  BlockingPool& clerks;   ///< For calls that wait for the disk to sync.
  BlockingPool&
      backroom;  ///< For calls that may take seconds, which a revocation must not wait for.
};

}  // namespace smgate::gateway
