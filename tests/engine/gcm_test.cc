// SM4-GCM against libgcrypt.

#include <gcrypt.h>
#include <gtest/gtest.h>

#include <deque>

#include "tests/engine/paths.h"

namespace smgate::engine {
namespace {

using check::Sampler;

struct Message {
  const Sm4Key* key;
  Bytes nonce;
  Bytes associated;
  Bytes plaintext;
  Bytes sealed;
  Outcome outcome = Outcome::kOk;
};

Bytes libgcrypt_seal(const Message& message) {
  static const bool started = gcry_check_version(nullptr) != nullptr;
  const size_t size = message.plaintext.size();
  Bytes sealed(size + kGcmTagSize, '\0');
  gcry_cipher_hd_t cipher = nullptr;
  const bool failed =
      !started || gcry_cipher_open(&cipher, GCRY_CIPHER_SM4, GCRY_CIPHER_MODE_GCM, 0) ||
      gcry_cipher_setkey(cipher, message.key->expose().data(), Sm4Key::kSize) ||
      gcry_cipher_setiv(cipher, message.nonce.data(), message.nonce.size()) ||
      gcry_cipher_authenticate(cipher, message.associated.data(), message.associated.size()) ||
      gcry_cipher_encrypt(cipher, sealed.data(), size, message.plaintext.data(), size) ||
      gcry_cipher_gettag(cipher, &sealed[size], kGcmTagSize);
  EXPECT_FALSE(failed);
  gcry_cipher_close(cipher);
  return sealed;
}

class Gcm : public testing::Test {
 protected:
  Message& add(size_t size, size_t associated_size, bool new_key = true) {
    if (new_key) keys_.push_back(sampler_.value<Sm4Key>());
    Message& message =
        messages_.emplace_back(Message{&keys_.back(), sampler_.bytes(kGcmNonceSize),
                                       sampler_.bytes(associated_size), sampler_.bytes(size)});
    message.sealed = libgcrypt_seal(message);
    return message;
  }

  void expect_sealing() { expect(&Engine::seal, &Message::plaintext, &Message::sealed); }
  void expect_opening() { expect(&Engine::open, &Message::sealed, &Message::plaintext); }

  void expect_both_and_clear() {
    expect_sealing();
    expect_opening();
    messages_.clear();
  }

  Sampler sampler_{1};
  std::deque<Message> messages_;

 private:
  void expect(void (Engine::*run)(std::span<GcmJob>) const, Bytes Message::* input,
              Bytes Message::* output) {
    on_every_path([&](const Engine& engine) {
      std::deque<std::vector<uint8_t>> outputs;  // Of the exact size, so that ASan sees overruns.
      std::vector<GcmJob> jobs;
      for (const Message& message : messages_) {
        outputs.emplace_back((message.*output).size(), '?');
        jobs.push_back(
            {message.key, message.nonce, message.associated, message.*input, outputs.back()});
      }
      (engine.*run)(jobs);
      for (size_t i = 0; i < jobs.size(); ++i) {
        const Message& message = messages_[i];
        const Bytes zeros(outputs[i].size(), '\0');
        ASSERT_EQ(jobs[i].outcome, message.outcome) << "job " << i << " of " << jobs.size();
        ASSERT_TRUE(ByteView(outputs[i]) ==
                    (message.outcome == Outcome::kOk ? message.*output : zeros))
            << message.plaintext.size() << " bytes, job " << i << " of " << jobs.size();
      }
    });
  }

  std::deque<Sm4Key> keys_;
};

TEST_F(Gcm, MatchesLibgcryptAtEveryLengthAlone) {
  for (size_t size = 0; size <= 300; ++size) {
    add(size, size * 7 % 150);
    expect_both_and_clear();
  }
}

TEST_F(Gcm, MatchesLibgcryptOnBatchesOfOneLength) {
  for (const size_t size : {0, 1, 16, 50, 127, 200, 255, 256, 300, 1024}) {
    for (size_t i = 0; i < 37; ++i) add(size, 20);
    expect_both_and_clear();
  }
}

TEST_F(Gcm, MatchesLibgcryptOnMixedLengthsAndRunsOfOneKey) {
  for (const size_t count : kBatchSizes) {
    for (const size_t run : {1, 5}) {
      for (size_t i = 0; i < count; ++i)
        add(sampler_.length(3000), sampler_.length(700), i % run == 0);
      expect_both_and_clear();
    }
  }
}

TEST_F(Gcm, CarriesTheCounterThroughALongMessage) {
  add((1 << 20) + 77, 5000);
  expect_both_and_clear();
}

TEST_F(Gcm, ReleasesNothingOfAForgeryAndOpensItsNeighbours) {
  for (Bytes Message::* part : {&Message::nonce, &Message::associated, &Message::sealed}) {
    for (const size_t bad : {0, 7, 31, 34}) {
      for (size_t i = 0; i < 35; ++i) add(300, 30);
      Bytes& bytes = messages_[bad].*part;
      bytes[sampler_.below(bytes.size())] ^= 1;
      messages_[bad].outcome = Outcome::kRejected;
      expect_opening();
      messages_.clear();
    }
  }
}

TEST_F(Gcm, ChecksEveryBitOfTheTag) {
  for (size_t bit = 0; bit < 8 * kGcmTagSize; ++bit) {
    Message& message = add(5, 0);
    writable(message.sealed)[5 + bit / 8] ^= 1 << bit % 8;
    message.outcome = Outcome::kRejected;
  }
  expect_opening();
}

TEST_F(Gcm, RefusesWrongSizesAndRunsTheirNeighbours) {
  for (size_t i = 0; i < 9; ++i)
    add(i == 7 ? 0 : 40, 3, i % 3 == 0).outcome = i % 2 == 0 ? Outcome::kOk : Outcome::kBadLength;
  messages_[1].nonce.pop_back();
  messages_[3].nonce += 'x';
  messages_[5].sealed += 'x';
  messages_[7].sealed.pop_back();
  expect_both_and_clear();
}

}  // namespace
}  // namespace smgate::engine
