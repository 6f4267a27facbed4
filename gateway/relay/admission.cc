#include "gateway/relay/admission.h"

#include "base/byte_io.h"
#include "base/reasons.h"
#include "envelope/check.h"
#include "envelope/errors.h"
#include "envelope/header.h"
#include "gateway/custody/drafts.h"

namespace smgate::gateway {
namespace {

/// An applicant whose sender is known and is the caller's to act as.
struct Candidate {
  Applicant* applicant = nullptr;
  DeviceRef sender;
  envelope::MessageId id{};
  v1::Header header;
  engine::Digest content{};  ///< The same for a retry, and for nothing else.
  bool authentic = false;

  const Tenant& tenant() const { return *applicant->caller->tenant; }
  const v1::Submission& submission() const { return *applicant->submission; }
};

Result<DeviceRef> find_sender(const Caller& caller, const v1::Address& sender) {
  if (!caller.may_act_as(sender)) return not_covered();
  return caller.tenant->directory().device(sender);
}

Result<Candidate> screen_envelope(const Config::Limits& limits, Applicant& applicant) {
  const v1::Envelope& envelope = applicant.submission->envelope();
  SMGATE_ASSIGN(v1::Header header, envelope::parse_header(envelope.header()));
  if (header.tenant() != applicant.caller->tenant->name()) return not_covered();
  SMGATE_ASSIGN(DeviceRef sender, find_sender(*applicant.caller, header.sender()));
  if (sender->signing_keys.find(header.signing_key_version()) == nullptr) {
    return reason::kBadSignature("The sender has no signing key of the version that it names.");
  }
  const size_t body = envelope.body().size();
  SMGATE_TRY(
      check_message_size(limits, body - std::min(body, envelope::body_overhead(header.suite()))));
  if (static_cast<uint64_t>(envelope.capsules_size()) > limits.max_devices_per_envelope) {
    return reason::kTooLarge("An envelope may have at most " +
                             std::to_string(limits.max_devices_per_envelope) + " capsules.");
  }
  const auto id = envelope::MessageId::prefix_of(header.message_id());
  return Candidate{&applicant, std::move(sender), id, std::move(header)};
}

Result<Candidate> screen_draft(const Config::Limits& limits, Applicant& applicant) {
  const v1::Draft& draft = applicant.submission->draft();
  SMGATE_ASSIGN(DeviceRef sender, check_draft(limits, *applicant.caller, draft));
  return Candidate{&applicant, std::move(sender),
                   envelope::MessageId::prefix_of(draft.message_id())};
}

Result<Candidate> screen(const Config::Limits& limits, Applicant& applicant) {
  if (applicant.submission->has_envelope()) return screen_envelope(limits, applicant);
  if (applicant.submission->has_draft()) return screen_draft(limits, applicant);
  return reason::kBadRequest("A submission needs an envelope or a draft.");
}

void verify_envelopes(const Context& context, std::span<Candidate> candidates) {
  std::vector<envelope::CheckJob> jobs;
  jobs.reserve(candidates.size());
  for (const Candidate& candidate : candidates) {
    const DeviceKey& key =
        *candidate.sender->signing_keys.find(candidate.header.signing_key_version());
    jobs.push_back({&candidate.submission().envelope(), &candidate.header, &key.pair.public_key});
  }
  envelope::check(context.engine, jobs);
  for (size_t i = 0; i < jobs.size(); ++i) {
    candidates[i].authentic = jobs[i].status.ok();
    if (candidates[i].authentic) {
      candidates[i].content = engine::Digest::prefix_of(jobs[i].envelope->digest());
    } else {
      candidates[i].applicant->refuse(jobs[i].status.error());
    }
  }
}

void turn_drafts_into_envelopes(const Context& context, Time now, std::span<Candidate> candidates) {
  std::vector<DraftJob> jobs;
  jobs.reserve(candidates.size());
  for (const Candidate& candidate : candidates) {
    jobs.push_back({&candidate.tenant(), candidate.sender.get(), &candidate.submission().draft()});
  }
  seal_drafts(context, now, jobs);
  for (size_t i = 0; i < jobs.size(); ++i) {
    Candidate& candidate = candidates[i];
    candidate.authentic = true;
    candidate.content = jobs[i].request_hash;
    candidate.header = std::move(jobs[i].header);
    candidate.applicant->sealed = std::make_unique<v1::Envelope>(std::move(jobs[i].envelope));
    if (!jobs[i].status) candidate.applicant->refuse(jobs[i].status.error());
  }
}

/// Gives each applicant its letter id and fingerprint, as keyed hashes.
void identify(const Context& context, Time now, std::span<const Candidate> candidates) {
  std::vector<Bytes> names(candidates.size());
  std::vector<engine::MacJob> macs;
  macs.reserve(2 * candidates.size());
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Candidate& candidate = candidates[i];
    const ByteView key = candidate.tenant().keys().letters.expose();
    // 24 bytes, where a content hash has 32, so the one can never be taken for the other.
    names[i] = ByteWriter(24).u64(number_of(candidate.sender->mailbox)).raw(candidate.id).take();
    macs.push_back({key, names[i]});
    macs.push_back({key, candidate.content});
  }
  context.engine.mac(macs);
  for (size_t i = 0; i < candidates.size(); ++i) {
    Applicant& applicant = *candidates[i].applicant;
    applicant.letter =
        std::make_shared<Letter>(Letter{LetterId::prefix_of(macs[2 * i].mac.expose()), now});
    applicant.fingerprint = Fingerprint::prefix_of(macs[2 * i + 1].mac.expose());
    applicant.sent_at = from_unix_ms(candidates[i].header.sent_at_ms());
    applicant.transient = envelope::is_transient(candidates[i].header);
  }
}

Status check_times(const v1::Header& header, Time now) {
  const Time sent_at = from_unix_ms(header.sent_at_ms());
  if (sent_at > now + kMaxLead) {
    return reason::kBadSendTime("The send time is over 5 minutes ahead; check both clocks.");
  }
  if (sent_at < now - kReplayWindow) {
    return reason::kBadSendTime(
        "The send time is over 24 hours ago; check both clocks, and seal "
        "the message again.");
  }
  if (from_unix_ms(header.expires_at_ms()) <= now) {
    return reason::kExpired("The message's expiry has passed.");
  }
  return {};
}

/// Moves the envelope's shared parts into the letter and its cover.
Unsealed dismantle(Candidate& candidate, Time now) {
  const Time latest_expiry = now + candidate.tenant().allowance().retention;
  Applicant& applicant = *candidate.applicant;
  v1::Envelope& envelope = applicant.envelope();
  Letter& letter = *applicant.letter;
  letter.expires_at = std::min(from_unix_ms(candidate.header.expires_at_ms()), latest_expiry);
  letter.body = std::move(*envelope.mutable_body());
  applicant.mail = std::make_shared<Mail>();
  applicant.mail->letter = applicant.letter;
  applicant.mail->arrived = applicant.arrived;
  applicant.mail->content =
      Cover{candidate.sender->mailbox, std::move(*envelope.mutable_header()),
            engine::Digest::prefix_of(envelope.digest()),
            engine::Signature::prefix_of(envelope.signature()), std::move(candidate.header)};
  return {&candidate.tenant(), applicant.mail.get(), &letter};
}

}  // namespace

void Applicant::refuse(const Error& error) const {
  *result->mutable_error() = envelope::to_proto(error);
}

void admit(const Context& context, std::span<Applicant* const> applicants) {
  const Time now = context.now();
  std::vector<Candidate> candidates;
  std::vector<Candidate> drafts;
  candidates.reserve(applicants.size());
  for (Applicant* applicant : applicants) {
    applicant->judged_under = applicant->caller->tenant->vault().version();
    if (Result<Candidate> candidate = screen(context.config.limits, *applicant)) {
      (applicant->submission->has_draft() ? drafts : candidates).push_back(*std::move(candidate));
    } else {
      applicant->refuse(candidate.error());
    }
  }

  verify_envelopes(context, candidates);
  turn_drafts_into_envelopes(context, now, drafts);
  std::ranges::move(drafts, std::back_inserter(candidates));
  std::erase_if(candidates, [](const Candidate& candidate) { return !candidate.authentic; });
  identify(context, now, candidates);

  std::vector<Unsealed> letters;
  letters.reserve(candidates.size());
  for (Candidate& candidate : candidates) {
    if (candidate.applicant->refused()) continue;
    if (const Status timely = check_times(candidate.header, now); !timely) {
      candidate.applicant->refuse(timely.error());
    } else if (const Unsealed letter = dismantle(candidate, now);
               !candidate.applicant->transient || candidate.tenant().is_shared()) {
      // A transient message leaves the process only to reach other gateways.
      letters.push_back(letter);
    }
  }
  seal_covers(context.engine, letters);
}

void readmit(const Context& context, Applicant& applicant) {
  prepare_to_readmit(applicant);
  admit(context, std::array{&applicant});
}

void prepare_to_readmit(Applicant& applicant) {
  applicant.sealed.reset();
  applicant.mail.reset();
  applicant.result->Clear();
}

size_t admission_cost(const v1::Submission& submission, size_t capsules) {
  if (submission.has_draft()) {
    return engine_cost(submission.draft().plaintext().size(), 1 + 2 * capsules);
  }
  return engine_cost(submission.envelope().body().size() + 2 * envelope::kCapsuleSize * capsules);
}

}  // namespace smgate::gateway
