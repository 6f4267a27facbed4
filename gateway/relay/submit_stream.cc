#include "gateway/relay/submit_stream.h"

#include "gateway/directory/registrar.h"

namespace smgate::gateway {
namespace {

/// About what a submission, and each capsule in it, costs in memory besides its own bytes.
constexpr size_t kItemOverhead = 512;

size_t memory_for(const v1::SubmitRequest& request, size_t wire_bytes) {
  size_t items = 1;
  for (const v1::Submission& submission : request.submissions()) {
    items += 1 + static_cast<size_t>(submission.envelope().capsules_size());
  }
  return wire_bytes + items * kItemOverhead;
}

}  // namespace

Status SubmitStream::take(v1::SubmitRequest request, size_t wire_bytes) {
  SMGATE_TRY(check_item_count(context().config, request.submissions_size()));
  const auto count = static_cast<size_t>(request.submissions_size());
  const size_t bytes = memory_for(request, wire_bytes);
  SMGATE_TRY(mailroom().reserve(bytes));
  hold(bytes);
  ++unanswered_;

  const auto batch = admitting_.emplace_back(std::make_shared<Batch>());
  batch->request = std::move(request);
  batch->bytes = bytes;
  batch->admitted = count == 0;
  batch->applicants.reserve(count);
  const auto countdown =
      std::make_shared<Countdown>(count, [this, batch, self = shared_from_this()] {
        post([this, batch] {
          batch->admitted = true;
          if (has_ended()) detach();
        });
      });

  std::vector<Batcher<Counted<Applicant*>>::Costed> items;
  items.reserve(count);
  for (v1::Submission& submission : *batch->request.mutable_submissions()) {
    batch->applicants.push_back({&caller(), &submission, batch->response.add_results()});
    items.push_back({{&batch->applicants.back(), countdown}, admission_cost(submission)});
  }
  mailroom().workshop().admissions.add(mailroom().tenant().share(), std::move(items));
  return {};
}

void SubmitStream::advance() {
  for (; !admitting_.empty() && admitting_.front()->admitted; admitting_.pop_front()) {
    const std::shared_ptr<Batch>& batch = admitting_.front();
    auto done = [this, batch, self = shared_from_this()](const Status& committed) {
      answer(*batch, committed);
      proceed();
    };
    mailroom().commits().add({batch->applicants, {}, batch->bytes, std::move(done)});
  }
}

void SubmitStream::detach() {
  // Nobody is left to answer. A batch still with the engine counts against the tenant until it is
  // back, or cancelling calls would be a way around the limit.
  std::erase_if(admitting_, [this](const std::shared_ptr<Batch>& batch) {
    if (batch->admitted) mailroom().release(batch->bytes);
    return batch->admitted;
  });
}

void SubmitStream::answer(const Batch& batch, const Status& committed) {
  mailroom().release(batch.bytes);
  --unanswered_;
  if (!committed) return abort(committed.error());
  for (const v1::SubmitResult& result : batch.response.results()) {
    if (result.has_error()) context().counters.refuse(result.error().reason());
  }
  write(batch.response, batch.bytes);
}

}  // namespace smgate::gateway
