// SM3, HMAC and SM2's payload step against OpenSSL.

#include "engine/cpu/sm3/sm3.h"

#include <gtest/gtest.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <deque>

#include "engine/cpu/dispatch.h"
#include "tests/engine/paths.h"

namespace smgate::engine {
namespace {

using check::Sampler;

Digest openssl_sm3(const Bytes& message) {
  Digest digest{};
  EXPECT_EQ(EVP_Digest(message.data(), message.size(), digest.data(), nullptr, EVP_sm3(), nullptr),
            1);
  return digest;
}

Bytes openssl_hmac(const Bytes& key, ByteView message) {
  Digest mac{};
  EXPECT_TRUE(HMAC(EVP_sm3(), key.data(), static_cast<int>(key.size()), message.data(),
                   message.size(), mac.data(), nullptr));
  return mac.copy();
}

void expect_digests(const std::vector<Bytes>& messages, Sampler* cutter) {
  std::vector<Digest> expected;
  std::vector<DigestJob> fresh;
  for (const Bytes& message : messages) {
    expected.push_back(openssl_sm3(message));
    fresh.push_back({cutter != nullptr ? cutter->cut(message) : Pieces{message}});
  }
  on_every_path([&](const Engine& engine) {
    std::vector<DigestJob> jobs = fresh;
    engine.digest(jobs);
    for (size_t i = 0; i < jobs.size(); ++i) {
      ASSERT_EQ(jobs[i].digest, expected[i]) << "job " << i << " of " << jobs.size();
    }
  });
}

TEST(Sm3, MatchesOpenSslAtEveryLengthAloneAndTogether) {
  Sampler sampler(1);
  std::vector<Bytes> messages;
  for (size_t size = 0; size <= 260; ++size) {
    expect_digests({messages.emplace_back(sampler.bytes(size))}, nullptr);
  }
  expect_digests(messages, nullptr);
}

TEST(Sm3, HashesPiecesOfUnequalMessagesAsIfJoined) {
  Sampler sampler(2);
  for (const size_t count : kBatchSizes) {
    for (const size_t limit : {200, 3000}) {
      std::vector<Bytes> messages(count);
      for (Bytes& message : messages) message = sampler.bytes(sampler.length(limit));
      expect_digests(messages, &sampler);
    }
  }
}

TEST(Sm3, FinishesOneLongMessageAmongShortOnes) {
  Sampler sampler(3);
  std::vector<Bytes> messages(100, sampler.bytes(10));
  messages[5] = sampler.bytes(300'000);
  expect_digests(messages, &sampler);
}

TEST(Hmac, MatchesOpenSslWhetherKeysRepeatOrNot) {
  Sampler sampler(4);
  for (const size_t count : kBatchSizes) {
    for (const size_t run : {1, 3, 50}) {
      std::deque<Bytes> keys;
      std::deque<Bytes> messages;
      std::vector<MacJob> fresh;
      std::vector<Bytes> expected;
      for (size_t i = 0; i < count; ++i) {
        if (i % run == 0)
          keys.push_back(sampler.bytes(i % 2 == 0 ? sampler.below(200) : 63 + i % 3));
        messages.push_back(sampler.bytes(sampler.length(300)));
        fresh.push_back({keys.back(), messages.back()});
        expected.push_back(openssl_hmac(keys.back(), messages.back()));
      }
      on_every_path([&](const Engine& engine) {
        std::vector<MacJob> jobs = fresh;
        engine.mac(jobs);
        for (size_t i = 0; i < count; ++i) ASSERT_EQ(jobs[i].mac.expose().copy(), expected[i]) << i;
      });
    }
  }
}

TEST(Hmac, TellsAKeyFromItsOwnPrefix) {
  const Bytes key = "a key and its prefix";
  const Bytes message = "message";
  on_every_path([&](const Engine& engine) {
    MacJob jobs[] = {{key, message}, {ByteView(key).first(5), message}};
    engine.mac(jobs);
    EXPECT_EQ(jobs[1].mac.expose().copy(), openssl_hmac("a key", message));
  });
}

/// A payload, encrypted as the standard words it.
struct Payload {
  Payload(Sampler& sampler, size_t size)
      : point(sampler.value<cpu::SharedPoint>()), plaintext(sampler.bytes(size)) {
    const Bytes z = point.expose().copy();
    for (uint32_t counter = 1; ciphertext.size() < size; ++counter) {
      Bytes input = z;
      for (int shift = 24; shift >= 0; shift -= 8) input += static_cast<char>(counter >> shift);
      ciphertext += openssl_sm3(input).copy();
    }
    ciphertext.resize(size);
    for (size_t i = 0; i < size; ++i)
      ciphertext[i] = static_cast<char>(ciphertext[i] ^ plaintext[i]);
    c3 = openssl_sm3(z.substr(0, 32) + plaintext + z.substr(32));
  }

  cpu::SharedPoint point;
  Bytes plaintext;
  Bytes ciphertext;
  Digest c3{};
};

template <class Process>
void expect_payloads(const std::vector<Payload>& payloads, Bytes Payload::* input,
                     Bytes Payload::* output, Process process) {
  std::deque<Bytes> outputs;
  std::vector<cpu::PayloadJob> jobs;
  for (const Payload& payload : payloads) {
    Bytes& room = outputs.emplace_back(payload.plaintext.size(), '?');
    jobs.push_back({&payload.point, payload.*input, writable(room), {}, /*key_stream_bits=*/1});
  }
  process(jobs);
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Payload& payload = payloads[i];
    SCOPED_TRACE(std::to_string(payload.plaintext.size()) + " bytes, job " + std::to_string(i));
    ASSERT_TRUE(outputs[i] == payload.*output);
    ASSERT_EQ(jobs[i].c3, payload.c3);
    ASSERT_EQ(jobs[i].key_stream_bits == 0, payload.plaintext == payload.ciphertext);
  }
}

void expect_both_directions(const std::vector<Payload>& payloads) {
  for (const Isa isa : supported_isas()) {
    SCOPED_TRACE(name_of(isa));
    const cpu::HashKernels& kernels = cpu::hash_kernels_for(cpu::features_of(isa));
    expect_payloads(payloads, &Payload::plaintext, &Payload::ciphertext, kernels.encrypt_payloads);
    expect_payloads(payloads, &Payload::ciphertext, &Payload::plaintext, kernels.decrypt_payloads);
  }
}

TEST(Payload, MatchesOpenSslAtTheEdgesOfVectorsAndOfTheCounterTable) {
  Sampler sampler(5);
  for (const size_t counters : {1, 2, 3, 7, 15, 16, 31, 32, 63, 64, 95, 127, 128, 255, 2100}) {
    for (const size_t size : {32 * counters - 1, 32 * counters, 32 * counters + 1}) {
      expect_both_directions({Payload(sampler, size)});
    }
  }
}

TEST(Payload, MatchesOpenSslFarBeyondTheCounterTable) {
  Sampler sampler(9);
  expect_both_directions({Payload(sampler, size_t{32} * 66'000)});
}

TEST(Payload, MatchesOpenSslInMixedBatches) {
  Sampler sampler(6);
  for (const size_t count : kBatchSizes) {
    std::vector<Payload> payloads;
    payloads.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      payloads.emplace_back(sampler, i == 6 ? 40'000 : 1 + sampler.length(9000));
    }
    expect_both_directions(payloads);
  }
}

TEST(Payload, ReportsAKeyStreamOfZeros) {
  Sampler sampler(7);
  std::vector<Payload> payloads;
  do {
    payloads.emplace_back(sampler, 1);
  } while (payloads.back().plaintext != payloads.back().ciphertext);
  expect_both_directions(payloads);
}

TEST(Payload, ThePapersBundlesGiveTheSameBytes) {
  const cpu::sm3::Core& core = cpu::sm3_core_for(cpu::usable_features() & (cpu::kSse | cpu::kNeon));
  if (core.lanes < 3) GTEST_SKIP() << "This CPU has no vector path.";
  Sampler sampler(8);
  std::vector<Payload> payloads;
  for (size_t size = 1; size <= 200; ++size) payloads.emplace_back(sampler, size);
  payloads.emplace_back(sampler, 10'000);
  expect_payloads(payloads, &Payload::plaintext, &Payload::ciphertext, [&](auto& jobs) {
    for (cpu::PayloadJob& job : jobs) cpu::sm3::encrypt_in_bundles(core, job);
  });
}

}  // namespace
}  // namespace smgate::engine
