#pragma once

#include "gateway/directory/access.h"
#include "gateway/relay/mail.h"

namespace smgate::gateway {

/// How far a send time may lead the gateway's clock, and trail it.
inline constexpr std::chrono::minutes kMaxLead{5};
inline constexpr std::chrono::hours kReplayWindow{24};

/// One submission, on its way from its stream to the store.
struct Applicant {
  const Caller* caller = nullptr;
  v1::Submission* submission = nullptr;
  v1::SubmitResult* result = nullptr;
  Instant arrived{};

  // Set once it is known who sent which message. From then on even a refusal goes to the store,
  // because a message that was accepted before must get its first result, whatever has changed.
  std::shared_ptr<Letter> letter;
  Fingerprint fingerprint{};
  Time sent_at{};
  bool transient = false;  ///< Then the store never hears of it.

  std::shared_ptr<Mail> mail;  ///< Set if admitted.
  /// The version of the directory, or an earlier one. Absent if it was refused unseen.
  std::optional<uint64_t> judged_under;

  std::unique_ptr<v1::Envelope> sealed;  ///< What admission has made of a draft.

  v1::Envelope& envelope() const { return sealed ? *sealed : *submission->mutable_envelope(); }
  bool refused() const { return result->has_error(); }
  void refuse(const Error& error) const;
};

/// The checks that need no order: form, authority, size, digest, signature and time. Seals drafts
/// and covers. The applicants may belong to different tenants, and batches may run in parallel.
void admit(const Context& context, std::span<Applicant* const> applicants);

/// Admits a draft afresh, for the devices that there are now.
void readmit(const Context& context, Applicant& applicant);
/// Undoes the admission of a draft, or the refusal of anything, so that `admit` can take it again.
void prepare_to_readmit(Applicant& applicant);

/// What admitting the submission will cost the engine, if it has or will get so many capsules.
size_t admission_cost(const v1::Submission& submission, size_t capsules);

}  // namespace smgate::gateway
