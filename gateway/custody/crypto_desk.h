#pragma once

#include <memory>

#include "gateway/batcher/worker_pool.h"
#include "gateway/directory/access.h"

namespace smgate::gateway {

/// Runs CryptoService's batch calls: all tenants' items share engine batches, by weight.
/// Thread-safe. The pool must stop before it is destroyed.
class CryptoDesk {
 public:
  /// A call counts against its tenant's memory while this is held, so hold it until the response
  /// has left.
  using Ticket = std::shared_ptr<const void>;

  CryptoDesk(const Context& context, WorkerPool& workers);
  ~CryptoDesk();

  /// For Seal, Open, Decapsulate, Sign, Verify, Encrypt, Decrypt and Digest. The caller's scope has
  /// been checked. It only enqueues: both messages must last until `done` is called, on the pool.
  template <class Request, class Response>
  Ticket serve(Caller caller, const Request& request, Response& response, Completion<void> done);

 private:
  class Queue;

  const Context& context_;
  WorkerPool& workers_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace smgate::gateway
