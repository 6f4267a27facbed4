#pragma once

#include "gateway/admin/administration.h"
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
  LoginDesk& logins;
  Relay& relay;
  WorkerPool& readers;  ///< For calls that only read.
  WorkerPool& clerks;   ///< For calls that wait for the disk to sync.
};

}  // namespace smgate::gateway
