#include "engine/cpu/self_test.h"

#include <algorithm>
#include <vector>

#include "base/encoding.h"
#include "engine/cpu/sm3/sm3.h"
#include "engine/cpu/sm4/gcm.h"
#include "engine/engine.h"

namespace smgate::engine::cpu {
namespace {

using namespace std::literals;

Bytes hex(std::string_view digits) { return from_hex(digits).value(); }

Status expect(bool passed, std::string_view operation, std::string_view kernel) {
  if (passed) return {};
  return kSelfTestFailed(std::string(operation) + " gave a wrong answer on the " +
                         std::string(kernel) +
                         " kernel. The CPU or this build is faulty; set SMGATE_ISA to avoid it.");
}

template <class Job, class Check>
bool all_ok(const std::vector<Job>& jobs, Check check) {
  return std::ranges::all_of(
      jobs, [&](const Job& job) { return job.outcome == Outcome::kOk && check(job); });
}

// GB/T 32905, annex A.
constexpr auto kShort = "abc"sv;
constexpr auto kLong = "abcdabcdabcdabcdabcdabcdabcdabcdabcdabcdabcdabcdabcdabcdabcdabcd"sv;

bool digests_match(const sm3::Core& core, size_t count) {
  const Bytes expected[] = {
      hex("debe9ff92275b8a138604889c18e5a4d6fdb70e5387e5765293dcba39c0c5732"),
      hex("66c7f0f462eeedd9d1f2d46bdc10e4e24167c4875cf2f7a2297da02b8f4ba8e0")};
  std::vector<DigestJob> jobs(count);
  for (size_t i = 0; i < count; ++i) jobs[i].message = {i % 2 == 0 ? kLong : kShort};
  sm3::finish(core, jobs, 0);
  for (size_t i = 0; i < count; ++i) {
    if (jobs[i].digest.view() != expected[i % 2]) return false;
  }
  return true;
}

/// The answer is OpenSSL's.
bool mac_matches(const sm3::Core& core) {
  MacJob job{.key = kShort, .message = kLong};
  sm3::hmac(core, {&job, 1});
  return job.mac.expose() ==
         hex("67dbafcb064498d6d611c4e4c740f7fd2a2b6308f6b61f24a105b732e3014ebe");
}

/// Zeros decrypt to the key stream, so C3 covers that too. The answer is from OpenSSL's SM3.
bool payloads_match(const sm3::Core& core, size_t count) {
  const auto point = SharedPoint::prefix_of(kLong);
  const Bytes zeros(2100, '\0');
  const Bytes c3 = hex("cdd28e54ffb0003c6ad9b30709afd1d233bb02c43da0fbe8e2a75794f81a8f38");
  std::vector<Bytes> outputs(count, zeros);
  std::vector<PayloadJob> jobs(count);
  for (size_t i = 0; i < count; ++i) jobs[i] = {&point, zeros, writable(outputs[i])};
  sm3::process_payloads(core, sm3::Direction::kDecrypt, jobs);
  return std::ranges::all_of(jobs, [&](const PayloadJob& job) { return job.c3.view() == c3; });
}

/// With the key, nonce and associated data of RFC 8998, A.1. Seals `count` copies, and opens them
/// with the last one damaged.
bool gcm_matches(const sm4::Core& core, size_t count, const Bytes& plaintext, const Bytes& tag) {
  const auto key = Sm4Key::prefix_of(hex("0123456789abcdeffedcba9876543210"));
  const Bytes nonce = hex("00001234567800000000abcd");
  const Bytes associated = hex("feedfacedeadbeeffeedfacedeadbeefabaddad2");
  std::vector<Bytes> sealed(count, Bytes(plaintext.size() + kGcmTagSize, '\0'));
  std::vector<GcmJob> jobs(count);
  for (size_t i = 0; i < count; ++i)
    jobs[i] = {&key, nonce, associated, plaintext, writable(sealed[i])};
  sm4::seal(core, jobs);
  if (!all_ok(jobs,
              [&](const GcmJob& job) { return ByteView(job.output.last(kGcmTagSize)) == tag; })) {
    return false;
  }

  sealed.back()[0] ^= 1;
  std::vector<Bytes> opened(count, Bytes(plaintext.size(), '\0'));
  for (size_t i = 0; i < count; ++i)
    jobs[i] = {&key, nonce, associated, sealed[i], writable(opened[i])};
  sm4::open(core, jobs);
  if (jobs.back().outcome != Outcome::kRejected) return false;
  jobs.pop_back();
  return all_ok(jobs, [&](const GcmJob& job) { return ByteView(job.output) == plaintext; });
}

/// The examples of GB/T 32918.5. Encryption and signing are random, so they are checked by the
/// reverse operation.
class Sm2Examples {
 public:
  Sm2Examples(const Sm2& sm2, size_t count) : sm2_(sm2), count_(count) {}

  bool derives() const {
    std::vector<PublicKeyJob> jobs(count_, {.private_key = &key_.private_key});
    sm2_.derive_public_keys(jobs);
    return all_ok(jobs, [&](const PublicKeyJob& job) { return job.public_key == key_.public_key; });
  }

  bool encrypts_and_decrypts() const {
    const Bytes plaintext = "encryption standard";
    const Bytes example = hex(
        "0404ebfc718e8d1798620432268e77feb6415e2ede0e073c0f4f640ecd2e149a73e858f9d81e5430a57b36daab"
        "8f950a3c64e6ee6a63094d99283aff767e124df059983c18f809e262923c53aec295d30383b54e39d609d160af"
        "cb1908d0bd876621886ca989ca9c7d58087307ca93092d651efa");
    std::vector<Bytes> ciphertexts(count_, Bytes(example.size(), '\0'));
    std::vector<Bytes> plaintexts(count_, Bytes(plaintext.size(), '\0'));
    std::vector<EncryptJob> encryptions(count_);
    std::vector<DecryptJob> decryptions(count_);
    for (size_t i = 0; i < count_; ++i) {
      encryptions[i] = {&key_.public_key, plaintext, writable(ciphertexts[i])};
      decryptions[i] = {&key_.private_key, i % 2 == 0 ? ciphertexts[i] : example,
                        writable(plaintexts[i])};
    }
    sm2_.encrypt(encryptions);
    sm2_.decrypt(decryptions);
    return all_ok(decryptions,
                  [&](const DecryptJob& job) { return ByteView(job.plaintext) == plaintext; });
  }

  bool signs_and_verifies() const {
    constexpr auto kMessage = "message digest"sv;
    const auto example = Signature::prefix_of(
        hex("f5a03b0648d2c4630eeac513e1bb81a15944da3827d5b74143ac7eaceee720b3"
            "b1b6aa29df212fd8763182bc0d421ca1bb9038fd1f7f42d4840b69c485bbc1aa"));
    std::vector<SignJob> signings(count_, {.key = &key_, .message = kMessage});
    sm2_.sign(signings);
    std::vector<VerifyJob> checks(count_);
    for (size_t i = 0; i < count_; ++i) {
      checks[i] = {&key_.public_key, kMessage, i % 2 == 0 ? &signings[i].signature : &example};
    }
    checks.front().message = kShort;
    sm2_.verify(checks);
    return checks.front().outcome == Outcome::kRejected &&
           std::ranges::count(checks, Outcome::kOk, &VerifyJob::outcome) == std::ssize(checks) - 1;
  }

 private:
  const Sm2& sm2_;
  size_t count_;
  const KeyPair key_{PrivateKey::prefix_of(
                         hex("3945208f7b2144b13f36e38ac6d39f95889393692860b51a42fb81ef4df7c5b8")),
                     PublicKey::prefix_of(
                         hex("0409f9df311e5421a150dd7d161e4bc5c672179fad1833fc076bb08ff356f35020"
                             "ccea490ce26775a52dc6ea718cc1aa600aed05fbf35e084a6632f6072da9ad13"))};
};

}  // namespace

Status self_test(const sm3::Core& core) {
  for (const size_t count : {size_t{1}, core.lanes, 2 * core.lanes}) {
    SMGATE_TRY(expect(digests_match(core, count), "SM3", core.name));
  }
  SMGATE_TRY(expect(mac_matches(core), "HMAC-SM3", core.name));
  return expect(payloads_match(core, 1) && payloads_match(core, core.min_lanes + 1), "The KDF",
                core.name);
}

Status self_test(const sm4::Core& core) {
  const Bytes example = hex(
      "aaaaaaaaaaaaaaaabbbbbbbbbbbbbbbbccccccccccccccccddddddddddddddddeeeeeeeeeeeeeeeeffffffffffff"
      "ffffeeeeeeeeeeeeeeeeaaaaaaaaaaaaaaaa");
  // The second has whole strips and a tail, in more than one vector. Its tag is libgcrypt's.
  return expect(gcm_matches(core, 2, example, hex("83de3541e4c2b58177e065a9bf7b62ec")) &&
                    gcm_matches(core, core.lanes + 1, Bytes(275, 'a'),
                                hex("cf8f5573026d772756acfb437e392e32")),
                "SM4-GCM", core.name);
}

Status self_test(const Sm2& sm2) {
  // Part of a vector of four lanes, and of a wider one; and whole vectors with some left over for
  // the scalar kernel.
  for (const size_t count : {3, 5, 17}) {
    const Sm2Examples examples(sm2, count);
    SMGATE_TRY(expect(examples.derives(), "SM2 key generation", sm2.name()));
    SMGATE_TRY(expect(examples.encrypts_and_decrypts(), "SM2 encryption", sm2.name()));
    SMGATE_TRY(expect(examples.signs_and_verifies(), "SM2 signing", sm2.name()));
  }
  return {};
}

}  // namespace smgate::engine::cpu
