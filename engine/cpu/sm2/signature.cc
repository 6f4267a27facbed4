// Digital signatures (GB/T 32918.2, 5.5, 6.1 and 7.1).

#include <vector>

#include "engine/cpu/sm2/field.h"
#include "engine/cpu/sm2/field64.h"
#include "engine/cpu/sm2/protocol.h"
#include "engine/cpu/sm2/sm2.h"

namespace smgate::engine::cpu {
namespace sm2 {
namespace {

using ModN = PortableArithmetic<kN>;

/// Z gives the ID's length in bits in two bytes.
constexpr size_t kMaxUserId = 0xffff / 8;

/// a || b || Gx || Gy, as Z takes them.
constexpr std::array<uint8_t, 128> kCurveBytes = [] {
  const std::array<U256, 4> values{U256{kP[0] - 3, kP[1], kP[2], kP[3]}, kB, kGx, kGy};
  std::array<uint8_t, 128> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<uint8_t>(values[i / 32][3 - i % 32 / 8] >> (56 - i % 8 * 8));
  }
  return bytes;
}();

const PublicKey& signer_of(const SignJob& job) { return job.key->public_key; }
const PublicKey& signer_of(const VerifyJob& job) { return *job.key; }

U256 mod_n(const U256& value) { return reduce_once(value, 0, kN); }

/// e = SM3(Z || message) mod n for each job.
template <class Job>
void hash_messages(const HashKernels& hash, std::span<Job*> jobs, std::span<U256> e) {
  const Workspace<std::array<uint8_t, 2>, Secrecy::kPublic> id_bits(jobs.size());
  std::vector<DigestJob> z(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    const size_t bits = 8 * jobs[i]->user_id.size();
    id_bits[i] = {static_cast<uint8_t>(bits >> 8), static_cast<uint8_t>(bits)};
    z[i].message = {id_bits[i], jobs[i]->user_id, kCurveBytes,
                    signer_of(*jobs[i]).view().subspan(1)};
  }
  hash.digest(z);

  std::vector<DigestJob> messages(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    messages[i].message = {z[i].digest.view(), jobs[i]->message};
  }
  hash.digest(messages);
  for (size_t i = 0; i < jobs.size(); ++i) e[i] = mod_n(load_big_endian(messages[i].digest.data()));
}

U256 private_scalar(const SignJob& job) {
  return load_big_endian(job.key->private_key.expose().data());
}

Outcome check(const Curve& curve, const SignJob& job) {
  if (job.user_id.size() > kMaxUserId) return Outcome::kBadLength;
  if (!is_in_range(private_scalar(job), kNMinusOne)) return Outcome::kBadPrivateKey;
  if (!curve.decode(job.key->public_key.data())) return Outcome::kBadPublicKey;
  return Outcome::kOk;
}

/// Draws a k for each job, and leaves in `pending` those that need another.
void try_to_sign(const Curve& curve, const HashKernels& hash, Admitted<SignJob>& pending) {
  const Workspace<U256> e(pending.size());
  hash_messages(hash, pending.jobs(), e);
  draw_scalars(pending.items(), kN);
  curve.multiply_base(pending.items());

  const Workspace<Scalar> inverses(pending.size());
  for (size_t i = 0; i < pending.size(); ++i) {
    inverses[i] = Scalar::from_integer(ModN::sum(private_scalar(*pending.jobs()[i]), {1}));
  }
  invert_nonzero<Scalar>(inverses);

  pending.remove_finished([&](SignJob& job, size_t i) {
    // s = (k - rd) / (1 + d) = (k + r) / (1 + d) - r. Only the inverse is in Montgomery form, so
    // the product is not.
    const Multiplication& item = pending.items()[i];
    const U256 r = ModN::sum(e[i], mod_n(item.x));
    const U256 k_plus_r = ModN::sum(item.term.scalar, r);
    const U256 s = ModN::difference(ModN::product(k_plus_r, inverses[i].value), r);
    // A5 and A6. This tells only of a k that is then thrown away.
    if (declassify(((is_zero(r) | is_zero(k_plus_r) | is_zero(s)) & 1) != 0)) return false;
    store_big_endian(r, job.signature.data());
    store_big_endian(s, job.signature.data() + 32);
    return true;
  });
}

void sign_chunk(const Curve& curve, const HashKernels& hash, std::span<SignJob> jobs) {
  Admitted<SignJob> pending(jobs.size());
  for (SignJob& job : jobs) {
    job.signature = {};
    job.outcome = check(curve, job);
    if (job.outcome == Outcome::kOk) pending.add(job);
  }
  while (!pending.empty()) try_to_sign(curve, hash, pending);
}

/// The outcome, unless the job is admitted and still has to pass B7.
Outcome admit(const Curve& curve, VerifyJob& job, Admitted<VerifyJob>& admitted) {
  if (job.user_id.size() > kMaxUserId) return Outcome::kBadLength;
  const std::optional<Point> key = curve.decode(job.key->data());
  if (!key) return Outcome::kBadPublicKey;

  const U256 r = load_big_endian(job.signature->data());
  const U256 s = load_big_endian(job.signature->data() + 32);
  if (!is_in_range(r, kN) || !is_in_range(s, kN)) return Outcome::kRejected;
  const U256 t = ModN::sum(r, s);
  if (is_zero(t)) return Outcome::kRejected;

  Multiplication& item = admitted.add(job);
  item.point = *key;
  item.term.scalar = t;
  item.base_term.scalar = s;
  return Outcome::kNotRun;
}

void verify_chunk(const Curve& curve, const HashKernels& hash, std::span<VerifyJob> jobs) {
  Admitted<VerifyJob> admitted(jobs.size());
  for (VerifyJob& job : jobs) job.outcome = admit(curve, job, admitted);

  const Workspace<U256> e(admitted.size());
  hash_messages(hash, admitted.jobs(), e);
  curve.combine(admitted.items());

  for (size_t i = 0; i < admitted.size(); ++i) {
    VerifyJob& job = *admitted.jobs()[i];
    const Multiplication& item = admitted.items()[i];
    const bool is_finite = is_zero(item.y) == 0;  // No point of odd order has y = 0.
    const bool matches = ModN::sum(e[i], mod_n(item.x)) == load_big_endian(job.signature->data());
    job.outcome = is_finite && matches ? Outcome::kOk : Outcome::kRejected;
  }
}

}  // namespace
}  // namespace sm2

void Sm2::sign(std::span<SignJob> jobs) const {
  sm2::in_secret_chunks(curve_, jobs, [&](auto chunk) { sm2::sign_chunk(curve_, hash_, chunk); });
}

void Sm2::verify(std::span<VerifyJob> jobs) const {
  sm2::in_chunks(jobs, [&](auto chunk) { sm2::verify_chunk(curve_, hash_, chunk); });
}

}  // namespace smgate::engine::cpu
