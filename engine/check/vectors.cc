#include <deque>
#include <fstream>

#include "base/encoding.h"
#include "engine/check/checks.h"
#include "engine/cpu/dispatch.h"

namespace smgate::engine::check {
namespace {

/// One line of a vector file: a flat JSON object with no spaces between its tokens and no escapes
/// in the fields that are read here. A missing field reads as empty.
struct Row {
  std::string line;

  std::string text(const std::string& field) const {
    const std::string label = '"' + field + "\":";
    const size_t at = line.find(label);
    if (at == std::string::npos) return {};
    const size_t from = at + label.size() + (line[at + label.size()] == '"' ? 1 : 0);
    return line.substr(from, line.find_first_of("\",}", from) - from);
  }

  Bytes bytes(const std::string& field) const { return from_hex(text(field)).value_or(""); }
  bool valid() const { return text("result") == "valid"; }
};

/// Each check takes the rows that it understands, and runs them as one batch where it can.
class Checker {
 public:
  Checker(const Engine& engine, std::filesystem::path folder)
      : engine_(engine), folder_(std::move(folder)) {}

  Result<size_t> run() {
    check_digests();
    check_macs();
    check_kdf();
    check_gcm();
    check_decryption();
    check_verification();
    if (!failures_.empty()) return kCheckFailed("These failed:" + failures_);
    return passed_;
  }

 private:
  template <class Keep>
  std::vector<Row> rows(const std::string& file_name, Keep keep) {
    std::ifstream file(folder_ / file_name);
    std::vector<Row> kept;
    for (Row row; std::getline(file, row.line);) {
      if (keep(row)) kept.push_back(row);
    }
    if (kept.empty()) failures_ += " reading " + (folder_ / file_name).string();
    return kept;
  }

  std::vector<Row> sm3_rows(const std::string& kind) {
    return rows("sm3.jsonl", [&](const Row& row) { return row.text("kind") == kind; });
  }

  /// Keeps `bytes` for a job to borrow.
  Bytes& hold(Bytes bytes) { return held_.emplace_back(std::move(bytes)); }
  MutableByteView room(size_t size) { return writable(hold(Bytes(size, '?'))); }

  void expect(bool passed, const Row& row) {
    if (passed) {
      ++passed_;
    } else {
      failures_ += ' ' + row.text("id");
    }
  }

  void check_digests() {
    const std::vector<Row> all = sm3_rows("hash");
    std::vector<DigestJob> jobs(all.size());
    for (size_t i = 0; i < all.size(); ++i) jobs[i].message = {hold(all[i].bytes("message"))};
    engine_.digest(jobs);
    for (size_t i = 0; i < all.size(); ++i) {
      const Digest alone = engine_.digest(jobs[i].message[0]);
      expect(jobs[i].digest == alone && alone.view() == all[i].bytes("output"), all[i]);
    }
  }

  void check_macs() {
    const std::vector<Row> all = sm3_rows("hmac");
    std::vector<MacJob> jobs(all.size());
    for (size_t i = 0; i < all.size(); ++i) {
      jobs[i] = {hold(all[i].bytes("key")), hold(all[i].bytes("message"))};
    }
    engine_.mac(jobs);
    for (size_t i = 0; i < all.size(); ++i) {
      expect(jobs[i].mac.expose() == all[i].bytes("output"), all[i]);
    }
  }

  /// SM2 always derives from 64 bytes, so the engine has no KDF for other lengths.
  void check_kdf() {
    const cpu::HashKernels& kernels = cpu::hash_kernels_for(cpu::features_of(engine_.isa()));
    for (const Row& row : sm3_rows("kdf")) {
      const auto point = cpu::SharedPoint::from(row.bytes("message"));
      if (!point) continue;
      const Bytes expected = row.bytes("output");
      cpu::PayloadJob job{&*point, hold(Bytes(expected.size(), '\0')), room(expected.size())};
      kernels.encrypt_payloads({&job, 1});
      expect(ByteView(job.output) == expected, row);
    }
  }

  /// The engine refuses nonces of any size but 12 bytes.
  void check_gcm() {
    const auto all = rows("sm4.jsonl", [](const Row& row) { return row.text("mode") == "gcm"; });
    std::deque<Sm4Key> keys;
    std::vector<GcmJob> seals;
    std::vector<GcmJob> opens;
    for (const Row& row : all) {
      GcmJob job{&keys.emplace_back(Sm4Key::from(row.bytes("key")).value()), hold(row.bytes("iv")),
                 hold(row.bytes("aad")), hold(row.bytes("plaintext"))};
      job.output = room(job.input.size() + kGcmTagSize);
      seals.push_back(job);
      job.input = hold(row.bytes("ciphertext") + row.bytes("tag"));
      job.output = room(row.bytes("ciphertext").size());
      opens.push_back(job);
    }
    engine_.seal(seals);
    engine_.open(opens);
    for (size_t i = 0; i < all.size(); ++i) {
      if (opens[i].nonce.size() != kGcmNonceSize) {
        expect(opens[i].outcome == Outcome::kBadLength, all[i]);
      } else if (!all[i].valid()) {
        expect(opens[i].outcome == Outcome::kRejected, all[i]);
      } else {
        expect(opens[i].outcome == Outcome::kOk && ByteView(opens[i].output) == seals[i].input &&
                   ByteView(seals[i].output) == opens[i].input,
               all[i]);
      }
    }
  }

  void check_decryption() {
    const auto all = rows("sm2_decrypt.jsonl", [](const Row& row) {
      return row.text("encoding") == "c1c3c2" && row.text("c1_form") != "compressed";
    });
    std::deque<PrivateKey> keys;
    std::vector<DecryptJob> jobs;
    for (const Row& row : all) {
      const ByteView ciphertext =
          hold((row.text("c1_form") == "bare" ? "\x04" : "") + row.bytes("ciphertext"));
      jobs.push_back({&keys.emplace_back(PrivateKey::from(row.bytes("private_key")).value()),
                      ciphertext, room(std::max(ciphertext.size(), kSm2Overhead) - kSm2Overhead)});
    }
    engine_.decrypt(jobs);
    for (size_t i = 0; i < all.size(); ++i) {
      const bool ok = jobs[i].outcome == Outcome::kOk;
      expect(all[i].valid() ? ok && ByteView(jobs[i].plaintext) == all[i].bytes("plaintext") : !ok,
             all[i]);
    }
  }

  void check_verification() {
    const auto all = rows("sm2_verify.jsonl", [](const Row& row) {
      return row.text("encoding") == "raw" && row.bytes("signature").size() == Signature::kSize;
    });
    std::deque<PublicKey> keys;
    std::deque<Signature> signatures;
    std::vector<VerifyJob> jobs(all.size());
    for (size_t i = 0; i < all.size(); ++i) {
      jobs[i] = {&keys.emplace_back(PublicKey::from(all[i].bytes("public_key")).value()),
                 hold(all[i].bytes("message")),
                 &signatures.emplace_back(Signature::prefix_of(all[i].bytes("signature"))),
                 hold(all[i].bytes("user_id"))};
    }
    // The rows have few keys, which soon get tables.
    std::vector<VerifyJob> without_tables = jobs;
    engine_.fork(0).verify(without_tables);
    engine_.verify(jobs);
    for (size_t i = 0; i < all.size(); ++i) {
      const Outcome outcome = jobs[i].outcome;
      expect(outcome == without_tables[i].outcome && (outcome == Outcome::kOk) == all[i].valid(),
             all[i]);
    }
  }

  const Engine& engine_;
  std::filesystem::path folder_;
  std::deque<Bytes> held_;
  std::string failures_;
  size_t passed_ = 0;
};

}  // namespace

Result<size_t> check_vectors(const Engine& engine, const std::filesystem::path& folder) {
  return Checker(engine, folder).run();
}

}  // namespace smgate::engine::check
