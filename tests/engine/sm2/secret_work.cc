#include "tests/engine/sm2/secret_work.h"

#include "engine/cpu/sm2/key_tables.h"
#include "tests/engine/sm2/scripted_random.h"

namespace smgate::test {

using namespace engine;

namespace {

constexpr std::array<uint8_t, kGcmNonceSize> kNonce{};
constexpr size_t kForged = 1;

/// Long and short messages take different kernels, and a lone job is a long one.
constexpr std::array<size_t, 9> kLengths{2500, 64, 4, 31, 32, 100, 256, 1100, 77};

template <class Job>
bool all_ok_but(const std::vector<Job>& jobs, size_t rejected = SIZE_MAX) {
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (jobs[i].outcome != (i == rejected ? Outcome::kRejected : Outcome::kOk)) return false;
  }
  return true;
}

}  // namespace

SecretWork::SecretWork(Engine engine, size_t batch_size)
    : engine_(std::move(engine)), items_(batch_size), generated_(batch_size) {
  engine_.generate_keys(generated_);
  for (size_t i = 0; i < batch_size; ++i) {
    const size_t length = kLengths[i % kLengths.size()];
    Item& item = items_[i];
    item.key = generated_[i];
    item.message.resize(length);
    item.ciphertext.resize(length + kSm2Overhead);
    item.sealed.resize(length + kGcmTagSize);
    item.output.resize(length + kSm2Overhead);

    const MutableByteView output = writable(item.output);
    const ByteView associated = ByteView(item.key.public_key.view()).first(i % 40);
    derivations_.push_back({&item.key.private_key});
    encryptions_.push_back({&item.key.public_key, item.message, output});
    decryptions_.push_back({&item.key.private_key, item.ciphertext, output.first(length)});
    signings_.push_back({&item.key, item.key.public_key.view()});
    digests_.push_back({{item.message, item.sm4_key.expose()}});
    macs_.push_back({i % 2 == 0 ? item.sm4_key.expose() : item.message, item.message});
    seals_.push_back(
        {&item.sm4_key, kNonce, associated, item.message, output.first(item.sealed.size())});
    openings_.push_back({&item.sm4_key, kNonce, associated, item.sealed, output.first(length)});
  }
}

void SecretWork::choose_secrets() {
  engine_.generate_keys(generated_);
  std::vector<EncryptJob> encryptions = encryptions_;
  std::vector<GcmJob> seals = seals_;
  for (size_t i = 0; i < items_.size(); ++i) {
    Item& item = items_[i];
    item.key.private_key = generated_[i].private_key;
    item.sm4_key = Sm4Key::random();
    fill_random(writable(item.message));
    encryptions[i] = {&generated_[i].public_key, item.message, writable(item.ciphertext)};
    seals[i].output = writable(item.sealed);
  }
  // One nonce for all time keeps C1, which is public, the same.
  const ScriptedRandom fixed([](MutableByteView out) { std::ranges::fill(out, 7); });
  engine_.encrypt(encryptions);
  engine_.seal(seals);
  if (items_.size() > kForged) {
    items_[kForged].ciphertext.back() ^= 1;
    items_[kForged].sealed.back() ^= 1;
  }
}

void SecretWork::make_keys_frequent() {
  using cpu::sm2::KeyTables;
  const size_t rounds = KeyTables::kUsesToQualify + items_.size() / KeyTables::kBuildsPerCall;
  for (size_t round = 0; round < rounds; ++round) encrypt();
}

void SecretWork::for_each_secret(const std::function<void(ByteView)>& visit) const {
  for (const Item& item : items_) {
    visit(item.key.private_key.expose());
    visit(item.sm4_key.expose());
    visit(item.message);
  }
}

std::vector<SecretWork::Operation> SecretWork::operations() {
  return {
      {"generate_keys", [this] { engine_.generate_keys(generated_); },
       [this] { return generated_[0].public_key.view(); }},
      {"derive_public_keys", [this] { engine_.derive_public_keys(derivations_); },
       [this] { return derivations_[0].public_key.view(); }},
      {"encrypt", [this] { encrypt(); }, [this] { return ByteView(encryptions_[0].ciphertext); }},
      {"decrypt", [this] { engine_.decrypt(decryptions_); },
       [this] { return ByteView(decryptions_[0].plaintext); }},
      {"sign", [this] { engine_.sign(signings_); },
       [this] { return signings_[0].signature.view(); }},
      {"digest", [this] { engine_.digest(digests_); },
       [this] { return digests_[0].digest.view(); }},
      {"mac", [this] { engine_.mac(macs_); }, [this] { return macs_[0].mac.expose(); }},
      {"seal", [this] { engine_.seal(seals_); }, [this] { return ByteView(seals_[0].output); }},
      {"open", [this] { engine_.open(openings_); },
       [this] { return ByteView(openings_[0].output); }},
  };
}

bool SecretWork::ended_as_expected() const {
  return all_ok_but(derivations_) && all_ok_but(encryptions_) &&
         all_ok_but(decryptions_, kForged) && all_ok_but(signings_) && all_ok_but(seals_) &&
         all_ok_but(openings_, kForged);
}

}  // namespace smgate::test
