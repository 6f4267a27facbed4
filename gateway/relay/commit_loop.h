#pragma once

#include "gateway/batcher/worker_pool.h"
#include "gateway/relay/admission.h"
#include "gateway/relay/receipts.h"
#include "gateway/relay/workshop.h"

namespace smgate::gateway {

/// Carries one tenant's submissions and acknowledgements to the store, in order. One commit is out
/// at a time, and whatever arrives meanwhile makes the next. Use it on the tenant's strand.
class CommitLoop {
 public:
  struct Errand {
    std::span<Applicant> applicants;  ///< Admitted or refused. `done` must keep them alive.
    std::vector<Settlement> settlements;
    size_t bytes = 0;
    /// On success every applicant has its result.
    Completion<void> done;
    /// A failure also fails the errands of the same stream that are behind it, since letting them
    /// through would put them ahead of this one's retry.
    const void* stream = nullptr;
  };

  /// What one commit did.
  struct Changes {
    std::vector<std::pair<MailboxId, Sequence>> settled;
    std::vector<Posted> posted;  ///< In order of sequence, transient ones aside.
    Mark before{};               ///< As in MailResult.
    Mark after{};
  };
  /// Is told of each commit once it is on disk, in order.
  using Publish = std::function<void(const Changes&)>;

  CommitLoop(Workshop& workshop, Tenant& tenant, Strand& strand, Publish publish);

  void add(Errand errand);

 private:
  void start();
  void commit(Turns::Turn turn);
  void stage(Applicant& applicant, MailBatch& batch);
  /// Judges anew the applicants that were judged under another directory.
  void reconsider(std::span<Applicant> applicants);
  /// Catches up with the gateway that changed the directory first, and commits the errands again.
  void start_over();
  void finish(const Result<MailResult>& result);
  Changes conclude(const MailResult& result);
  /// Accepts a transient message.
  void pass_on(Applicant& applicant, std::vector<DeviceRef> devices, std::vector<Posted>& posted);
  void answer(Applicant& applicant, const Verdict& verdict);

  Workshop& workshop_;
  const Context& context_;
  Tenant& tenant_;
  Strand& strand_;
  Publish publish_;

  std::deque<Errand> waiting_;
  bool busy_ = false;

  // The commit that is out.
  Turns::Turn turn_;
  uint64_t version_ = 0;  ///< Of the directory.
  int races_lost_ = 0;
  std::vector<Errand> committing_;
  std::vector<std::vector<DeviceRef>> routes_;  ///< For each applicant that has a letter.
};

}  // namespace smgate::gateway
