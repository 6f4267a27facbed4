#include "engine/check/checks.h"
#include "engine/check/sampler.h"
#include "engine/cpu/sm2/key_tables.h"
#include "engine/cpu/sm2/u256.h"

namespace smgate::engine::check {
namespace {

/// One batch of messages and keys, given to both engines.
class Comparison {
 public:
  Comparison(const Engine& engine, const Engine& reference, size_t count)
      : engine_(engine), reference_(reference), count_(count), sampler_(count), keys_(count) {
    for (size_t i = 0; i < count; ++i) {
      // The first is long enough to pass the end of the KDF's table.
      messages_.push_back(sampler_.bytes(i == 0 ? 9000 : 1 + sampler_.length(2500)));
    }
  }

  Status run() {
    SMGATE_TRY(expect(digests_agree(), "SM3"));
    SMGATE_TRY(expect(macs_agree(), "HMAC-SM3"));
    SMGATE_TRY(expect(gcm_agrees(), "SM4-GCM"));
    SMGATE_TRY(expect(keys_agree(), "SM2 key generation"));
    SMGATE_TRY(expect(edge_keys_agree(), "SM2 with the smallest and largest keys"));
    SMGATE_TRY(expect(tables_verify(), "SM2 verification with key tables"));
    // The last two of every three share a key, which earns it a table in a large batch.
    for (size_t i = 0; i < count_; ++i) keys_[i] = keys_[i % 3 == 0 ? i : 0];
    SMGATE_TRY(expect(decrypts(reference_, engine_), "SM2 decryption"));
    SMGATE_TRY(expect(decrypts(engine_, reference_), "SM2 encryption"));
    SMGATE_TRY(expect(verifies(reference_, engine_), "SM2 verification"));
    return expect(verifies(engine_, reference_), "SM2 signing");
  }

 private:
  Status expect(bool agreed, const std::string& operation) const {
    if (agreed) return {};
    return kCheckFailed(operation + " differs in a batch of " + std::to_string(count_) + '.');
  }

  /// `count_` jobs, each made by `make(i)`.
  template <class Make>
  auto jobs(Make make) const {
    std::vector<decltype(make(0))> all;
    all.reserve(count_);
    for (size_t i = 0; i < count_; ++i) all.push_back(make(i));
    return all;
  }

  /// Room for each message and `extra` bytes.
  std::vector<Bytes> room(size_t extra) const {
    return jobs([&](size_t i) { return Bytes(messages_[i].size() + extra, '?'); });
  }

  bool digests_agree() {
    auto ours = jobs([&](size_t i) { return DigestJob{sampler_.cut(messages_[i])}; });
    auto theirs = ours;
    engine_.digest(ours);
    reference_.digest(theirs);
    return std::ranges::equal(ours, theirs, {}, &DigestJob::digest, &DigestJob::digest);
  }

  bool macs_agree() const {
    auto ours = jobs([&](size_t i) { return MacJob{messages_[i / 2], messages_[i]}; });
    auto theirs = ours;
    engine_.mac(ours);
    reference_.mac(theirs);
    const auto mac = [](const MacJob& job) { return job.mac.expose(); };
    return std::ranges::equal(ours, theirs, {}, mac, mac);
  }

  bool gcm_agrees() {
    const auto keys = jobs([&](size_t /*i*/) { return sampler_.value<Sm4Key>(); });
    const Bytes nonces = sampler_.bytes(count_ + kGcmNonceSize);
    const auto gcm_jobs = [&](const std::vector<Bytes>& inputs, std::vector<Bytes>& outputs) {
      return jobs([&](size_t i) {
        return GcmJob{&keys[i / 2], ByteView(nonces).subspan(i, kGcmNonceSize),
                      ByteView(messages_[0]).first(i * 13), inputs[i], writable(outputs[i])};
      });
    };
    std::vector<Bytes> ours = room(kGcmTagSize);
    std::vector<Bytes> theirs = ours;
    std::vector<Bytes> opened = room(0);
    auto batch = gcm_jobs(messages_, ours);
    engine_.seal(batch);
    batch = gcm_jobs(messages_, theirs);
    reference_.seal(batch);
    batch = gcm_jobs(theirs, opened);
    engine_.open(batch);
    return ours == theirs && opened == messages_;
  }

  bool keys_agree() {
    engine_.generate_keys(keys_);
    auto theirs = jobs([&](size_t i) { return PublicKeyJob{&keys_[i].private_key}; });
    reference_.derive_public_keys(theirs);
    return std::ranges::equal(keys_, theirs, {}, &KeyPair::public_key, &PublicKeyJob::public_key);
  }

  /// Gives the first jobs the keys at each end of the range. With 6 and n - 6, the last addition of
  /// a decryption meets a doubling.
  bool edge_keys_agree() {
    using namespace cpu::sm2;
    const auto n_minus = [](uint64_t small) { return U256{kN[0] - small, kN[1], kN[2], kN[3]}; };
    const std::array scalars{U256{6}, n_minus(6), U256{1}, U256{2}, n_minus(2)};
    const size_t edges = std::min(count_, scalars.size());
    for (size_t i = 0; i < edges; ++i) {
      store_big_endian(scalars[i], keys_[i].private_key.expose_for_writing().data());
    }
    auto ours = jobs([&](size_t i) { return PublicKeyJob{&keys_[i].private_key}; });
    auto theirs = ours;
    engine_.derive_public_keys(ours);
    reference_.derive_public_keys(theirs);
    for (size_t i = 0; i < edges; ++i) keys_[i].public_key = theirs[i].public_key;
    return std::ranges::equal(keys_, ours, {}, &KeyPair::public_key, &PublicKeyJob::public_key) &&
           decrypts(reference_, engine_);
  }

  bool decrypts(const Engine& sender, const Engine& recipient) const {
    std::vector<Bytes> ciphertexts = room(kSm2Overhead);
    std::vector<Bytes> plaintexts = room(0);
    auto encryptions = jobs([&](size_t i) {
      return EncryptJob{&keys_[i].public_key, messages_[i], writable(ciphertexts[i])};
    });
    sender.encrypt(encryptions);
    auto decryptions = jobs([&](size_t i) {
      return DecryptJob{&keys_[i].private_key, ciphertexts[i], writable(plaintexts[i])};
    });
    recipient.decrypt(decryptions);
    return plaintexts == messages_;
  }

  bool verifies(const Engine& signer, const Engine& verifier) const {
    auto signings = jobs([&](size_t i) { return SignJob{&keys_[i], messages_[i]}; });
    signer.sign(signings);
    auto checks = jobs([&](size_t i) {
      return VerifyJob{&keys_[i].public_key, messages_[i], &signings[i].signature};
    });
    verifier.verify(checks);
    return std::ranges::all_of(checks, passed);
  }

  /// Keys that earn their tables together have them filled in lanes.
  bool tables_verify() const {
    std::vector<KeyPair> keys(count_);
    engine_.generate_keys(keys);
    const ByteView message = ByteView(messages_[0]).first(32);
    auto signings = jobs([&](size_t i) { return SignJob{&keys[i], message}; });
    reference_.sign(signings);
    const size_t tables_before = engine_.key_tables();
    for (int use = 0; use < 2 * cpu::sm2::KeyTables::kUsesToQualify; ++use) {
      auto checks = jobs([&](size_t i) {
        return VerifyJob{&keys[i].public_key, message, &signings[i].signature};
      });
      engine_.verify(checks);
      if (!std::ranges::all_of(checks, passed)) return false;
      if (engine_.key_tables() == tables_before + count_) return true;
    }
    return false;
  }

  static bool passed(const VerifyJob& job) { return job.outcome == Outcome::kOk; }

  const Engine& engine_;
  const Engine& reference_;
  size_t count_;
  Sampler sampler_;
  std::vector<Bytes> messages_;
  std::vector<KeyPair> keys_;
};

}  // namespace

Status compare(const Engine& engine, const Engine& reference) {
  for (const size_t count : {1, 3, 8, 15, 37})
    SMGATE_TRY(Comparison(engine, reference, count).run());
  return {};
}

}  // namespace smgate::engine::check
