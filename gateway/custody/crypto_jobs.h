#pragma once

// The items of CryptoService's batch calls. Each `perform` runs its jobs, which may be of different
// tenants, in engine batches on the calling thread, and gives every one its result.

#include "envelope/errors.h"
#include "gateway/directory/access.h"
#include "smgate/v1/crypto.pb.h"

namespace smgate::gateway {

/// The caller has SCOPE_CRYPTO. Which keys it may use is checked as the job is performed.
template <class Item, class Outcome>
struct CryptoJob {
  const Caller* caller = nullptr;
  const Item* item = nullptr;
  Outcome* result = nullptr;

  void refuse(const Error& error) const { *result->mutable_error() = envelope::to_proto(error); }
};

// With a device's held keys.
using SealCryptoJob = CryptoJob<v1::Draft, v1::SealResult>;
using OpenCryptoJob = CryptoJob<v1::OpenItem, v1::OpenResult>;
using DecapsulateCryptoJob = CryptoJob<v1::OpenItem, v1::DecapsulateResult>;
void perform(const Context& context, std::span<const SealCryptoJob> jobs);
void perform(const Context& context, std::span<const OpenCryptoJob> jobs);
void perform(const Context& context, std::span<const DecapsulateCryptoJob> jobs);

// With a named key, the caller's own public key, or none.
using SignCryptoJob = CryptoJob<v1::SignItem, v1::SignResult>;
using VerifyCryptoJob = CryptoJob<v1::VerifyItem, v1::VerifyResult>;
using EncryptCryptoJob = CryptoJob<v1::EncryptItem, v1::EncryptResult>;
using DecryptCryptoJob = CryptoJob<v1::DecryptItem, v1::DecryptResult>;
using DigestCryptoJob = CryptoJob<Bytes, v1::DigestResult>;
void perform(const Context& context, std::span<const SignCryptoJob> jobs);
void perform(const Context& context, std::span<const VerifyCryptoJob> jobs);
void perform(const Context& context, std::span<const EncryptCryptoJob> jobs);
void perform(const Context& context, std::span<const DecryptCryptoJob> jobs);
void perform(const Context& context, std::span<const DigestCryptoJob> jobs);

/// A job that has passed its checks, and what they found.
template <class Job, class Found>
struct Screened {
  const Job* job;
  Found found;
};

/// Refuses the jobs that fail `check(caller, item)`, and returns the rest.
template <class Found, class Job, class Check>
std::vector<Screened<Job, Found>> screen_jobs(std::span<const Job> jobs, Check check) {
  std::vector<Screened<Job, Found>> passed;
  passed.reserve(jobs.size());
  for (const Job& job : jobs) {
    if (Result<Found> found = check(*job.caller, *job.item)) {
      passed.push_back({&job, *std::move(found)});
    } else {
      job.refuse(found.error());
    }
  }
  return passed;
}

}  // namespace smgate::gateway
