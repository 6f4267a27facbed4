#include "gateway/relay/submit_stream.h"

#include <numeric>

#include "gateway/custody/drafts.h"
#include "gateway/refusals.h"

namespace smgate::gateway {
namespace {

/// About what a submission, and each capsule in it, costs in memory besides its own bytes.
constexpr size_t kItemOverhead = 512;

/// A draft for a large group takes a few bytes to ask for and megabytes to seal.
constexpr size_t kMostCapsulesPerRequest = 65'536;

/// A request that would have to wait longer than this for its tenant's rate is refused.
constexpr auto kRatePatience = std::chrono::seconds(2);

/// How many capsules each submission has or will get, for as many as there is room for.
std::vector<size_t> count_capsules(const Tenant& tenant, const v1::SubmitRequest& request) {
  std::vector<size_t> counts;
  counts.reserve(static_cast<size_t>(request.submissions_size()));
  FanOut fan_out(tenant);
  size_t to_seal = 0;
  for (const v1::Submission& submission : request.submissions()) {
    if (to_seal >= kMostCapsulesPerRequest) break;
    if (submission.has_draft()) {
      to_seal += counts.emplace_back(fan_out.of(submission.draft()));
    } else {
      counts.push_back(static_cast<size_t>(submission.envelope().capsules_size()));
    }
  }
  return counts;
}

}  // namespace

Status SubmitStream::take(const ArenaPtr<v1::SubmitRequest>& request, size_t wire_bytes) {
  SMGATE_TRY(check_item_count(context().config, request->submissions_size()));
  auto batch = std::make_shared<Batch>(request);
  batch->capsules = count_capsules(mailroom().tenant(), *request);
  const size_t items = std::reduce(batch->capsules.begin(), batch->capsules.end(),
                                   1 + static_cast<size_t>(request->submissions_size()));
  // An arena takes whole blocks, and keeps the parts that later ones on the wire replaced.
  const size_t parsed_bytes = request->GetArena()->SpaceAllocated();
  batch->bytes = wire_bytes + std::max(items * kItemOverhead, parsed_bytes);
  SMGATE_TRY(mailroom().reserve(batch->bytes));
  waiting_ = std::move(batch);
  const auto delay = mailroom().tenant().book(waiting_->capsules.size(), wire_bytes, kRatePatience);
  if (!delay) {
    context().counters.refuse(delay.error().reason);
    drop_waiting();
    return delay.error();
  }
  if (delay->count() > 0) context().counters.throttled += waiting_->capsules.size();
  start_at(context().now() + *delay);
  return {};
}

void SubmitStream::start_at(Time due) {
  if (!is_open()) return drop_waiting();
  // A longer wait than can be booked means that the clock has been set back.
  const Time now = context().now();
  if (due <= now || due > now + kRatePatience) {
    return start_admitting(std::exchange(waiting_, nullptr));
  }
  mailroom().at_next_tick([this, due, self = shared_from_this()] {
    start_at(due);
    proceed();
  });
}

void SubmitStream::drop_waiting() {
  if (waiting_) mailroom().release(std::exchange(waiting_, nullptr)->bytes);
}

void SubmitStream::start_admitting(const std::shared_ptr<Batch>& batch) {
  hold(batch->bytes);
  ++unanswered_;
  admitting_.push_back(batch);
  const size_t count = batch->capsules.size();
  batch->admitted = count == 0;
  batch->applicants.reserve(static_cast<size_t>(batch->request->submissions_size()));
  const auto countdown =
      std::make_shared<Countdown>(count, [this, batch, self = shared_from_this()] {
        post([this, batch] {
          batch->admitted = true;
          if (has_ended()) detach();
        });
      });

  std::vector<Batcher<Counted<Applicant*>>::Costed> items;
  items.reserve(count);
  for (v1::Submission& submission : *batch->request->mutable_submissions()) {
    batch->applicants.push_back(
        {&caller(), &submission, batch->response.add_results(), batch->arrived});
    Applicant& applicant = batch->applicants.back();
    if (items.size() == count) {
      applicant.refuse(overloaded("devices to seal for in one request"));
    } else {
      const size_t cost = admission_cost(submission, batch->capsules[items.size()]);
      items.push_back({{&applicant, countdown}, cost});
    }
  }
  mailroom().workshop().admissions.add(mailroom().tenant().share(), mailroom().pass(),
                                       std::move(items));
}

void SubmitStream::advance() {
  for (; !admitting_.empty() && admitting_.front()->admitted; admitting_.pop_front()) {
    const std::shared_ptr<Batch>& batch = admitting_.front();
    batch->committing_since = instant_now();
    auto done = [this, batch, self = shared_from_this()](const Status& committed) {
      answer(*batch, committed);
      proceed();
    };
    mailroom().commits().add({batch->applicants, {}, batch->bytes, std::move(done), this});
  }
}

void SubmitStream::detach() {
  drop_waiting();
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
  count_outcomes(batch);
  write(batch.response, batch.bytes);
}

void SubmitStream::count_outcomes(const Batch& batch) const {
  Counters& counters = context().counters;
  size_t accepted = 0;
  for (const Applicant& applicant : batch.applicants) {
    if (applicant.refused()) {
      counters.refuse(applicant.result->error().reason());
    } else if (!applicant.result->accepted().duplicate()) {
      ++accepted;
      counters.traffic.count(applicant.letter->body.size(), applicant.letter->copies.size());
    }
  }
  const Instant now = instant_now();
  counters.stages.committing.waited(now - batch.committing_since, accepted);
  counters.acceptance.add(now - batch.arrived, accepted);
}

}  // namespace smgate::gateway
