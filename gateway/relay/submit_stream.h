#pragma once

#include "gateway/relay/relay_stream.h"

namespace smgate::gateway {

/// One Submit call. Its requests are admitted in parallel, and committed and answered in order.
/// One that would put its tenant over its rate waits, and nothing more is read meanwhile.
class SubmitStream final : public RelayStream<v1::SubmitRequest, v1::SubmitResponse> {
 public:
  using RelayStream::RelayStream;

 private:
  struct Batch {
    explicit Batch(ArenaPtr<v1::SubmitRequest> taken) : request(std::move(taken)) {}

    ArenaPtr<v1::SubmitRequest> request;
    v1::SubmitResponse& response =
        *google::protobuf::Arena::CreateMessage<v1::SubmitResponse>(request->GetArena());
    std::vector<Applicant> applicants;
    std::vector<size_t> capsules;  ///< For each submission that there is room for.
    size_t bytes = 0;
    bool admitted = false;
    Instant arrived = instant_now();
    Instant committing_since{};
  };

  bool shows_the_past() const override { return false; }
  Status take(const ArenaPtr<v1::SubmitRequest>& request, size_t wire_bytes) override;
  void advance() override;
  bool is_idle() const override { return unanswered_ == 0; }
  bool wants_request() const override { return has_room() && !waiting_; }
  void detach() override;

  void start_at(Time due);
  void drop_waiting();
  void start_admitting(const std::shared_ptr<Batch>& batch);
  void answer(const Batch& batch, const Status& committed);
  void count_outcomes(const Batch& batch) const;

  std::shared_ptr<Batch> waiting_;
  std::deque<std::shared_ptr<Batch>> admitting_;
  size_t unanswered_ = 0;
};

}  // namespace smgate::gateway
