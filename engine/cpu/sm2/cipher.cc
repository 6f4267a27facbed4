// Public-key encryption (GB/T 32918.4, 6.1 and 7.1). A ciphertext is C1 || C3 || C2.

#include <vector>

#include "engine/cpu/sm2/protocol.h"
#include "engine/cpu/sm2/sm2.h"

namespace smgate::engine::cpu {
namespace sm2 {
namespace {

constexpr size_t kC3Offset = PublicKey::kSize;

/// The KDF's 32-bit counter must not wrap.
constexpr uint64_t kMaxPlaintext = uint64_t{0xffffffff} * Digest::kSize;

bool lengths_match(size_t plaintext, size_t ciphertext) {
  return plaintext > 0 && plaintext <= kMaxPlaintext && ciphertext == plaintext + kSm2Overhead;
}

Outcome fail(MutableByteView output, Outcome outcome) {
  std::ranges::fill(output, 0);
  return outcome;
}

/// A payload job for each item, with the item's result as its shared point.
struct Payloads {
  explicit Payloads(std::span<const Multiplication> items)
      : points(items.size()), jobs(items.size()) {
    for (size_t i = 0; i < items.size(); ++i) {
      store_coordinates(items[i], points[i].expose_for_writing().data());
      jobs[i].point = &points[i];
    }
  }

  std::vector<SharedPoint> points;
  Workspace<PayloadJob> jobs;
};

/// Draws a k for each job, and leaves in `pending` those that need another.
void try_to_encrypt(const Curve& curve, const HashKernels& hash, Admitted<EncryptJob>& pending) {
  draw_scalars(pending.items(), kN);
  curve.multiply_base(pending.items());
  for (size_t i = 0; i < pending.size(); ++i) {
    encode_point(pending.items()[i], pending.jobs()[i]->ciphertext.data());
  }

  curve.multiply_key(pending.items());
  const Payloads payloads(pending.items());
  for (size_t i = 0; i < pending.size(); ++i) {
    payloads.jobs[i].input = pending.jobs()[i]->plaintext;
    payloads.jobs[i].output = pending.jobs()[i]->ciphertext.subspan(kSm2Overhead);
  }
  hash.encrypt_payloads(payloads.jobs);

  pending.remove_finished([&](EncryptJob& job, size_t i) {
    // A5. This tells only of a k that is then thrown away.
    if (declassify(payloads.jobs[i].key_stream_bits == 0)) return false;
    std::ranges::copy(payloads.jobs[i].c3, job.ciphertext.begin() + kC3Offset);
    job.outcome = Outcome::kOk;
    return true;
  });
}

void encrypt_chunk(const Curve& curve, const HashKernels& hash, std::span<EncryptJob> jobs) {
  Admitted<EncryptJob> pending(jobs.size());
  for (EncryptJob& job : jobs) {
    if (!lengths_match(job.plaintext.size(), job.ciphertext.size())) {
      job.outcome = fail(job.ciphertext, Outcome::kBadLength);
    } else if (const std::optional<Point> key = curve.decode(job.key->data())) {
      pending.add(job).point = *key;
    } else {
      job.outcome = fail(job.ciphertext, Outcome::kBadPublicKey);
    }
  }
  while (!pending.empty()) try_to_encrypt(curve, hash, pending);
}

void admit(const Curve& curve, DecryptJob& job, Admitted<DecryptJob>& admitted) {
  const U256 d = load_big_endian(job.key->expose().data());
  if (!lengths_match(job.plaintext.size(), job.ciphertext.size())) {
    job.outcome = fail(job.plaintext, Outcome::kBadLength);
  } else if (!is_in_range(d, kN)) {
    job.outcome = fail(job.plaintext, Outcome::kBadPrivateKey);
  } else if (const std::optional<Point> c1 = curve.decode(job.ciphertext.data())) {
    Multiplication& item = admitted.add(job);
    item.point = *c1;
    item.term.scalar = d;
  } else {
    job.outcome = fail(job.plaintext, Outcome::kRejected);
  }
}

/// B4 and B6 as one verdict, which is public because it is the job's outcome.
bool is_authentic(const PayloadJob& payload, const uint8_t* c3) {
  U256 difference;
  subtract(difference, load_big_endian(payload.c3.data()), load_big_endian(c3));
  return declassify((is_zero(difference) & ~is_zero({payload.key_stream_bits}) & 1) != 0);
}

void decrypt_chunk(const Curve& curve, const HashKernels& hash, std::span<DecryptJob> jobs) {
  Admitted<DecryptJob> admitted(jobs.size());
  for (DecryptJob& job : jobs) admit(curve, job, admitted);

  curve.multiply(admitted.items());
  const Payloads payloads(admitted.items());
  for (size_t i = 0; i < admitted.size(); ++i) {
    payloads.jobs[i].input = admitted.jobs()[i]->ciphertext.subspan(kSm2Overhead);
    payloads.jobs[i].output = admitted.jobs()[i]->plaintext;
  }
  hash.decrypt_payloads(payloads.jobs);

  for (size_t i = 0; i < admitted.size(); ++i) {
    DecryptJob& job = *admitted.jobs()[i];
    job.outcome = is_authentic(payloads.jobs[i], &job.ciphertext[kC3Offset])
                      ? Outcome::kOk
                      : fail(job.plaintext, Outcome::kRejected);
  }
}

}  // namespace
}  // namespace sm2

void Sm2::encrypt(std::span<EncryptJob> jobs) const {
  sm2::in_secret_chunks(curve_, jobs,
                        [&](auto chunk) { sm2::encrypt_chunk(curve_, hash_, chunk); });
}

void Sm2::decrypt(std::span<DecryptJob> jobs) const {
  sm2::in_secret_chunks(curve_, jobs,
                        [&](auto chunk) { sm2::decrypt_chunk(curve_, hash_, chunk); });
}

}  // namespace smgate::engine::cpu
