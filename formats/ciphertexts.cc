#include "formats/ciphertexts.h"

#include "base/reasons.h"
#include "formats/internal/curve.h"
#include "formats/internal/der.h"

namespace smgate::formats {
namespace {

constexpr size_t kC3Size = engine::Digest::kSize;

/// One way to read a ciphertext, borrowing its bytes.
struct Parts {
  engine::PublicKey c1;
  ByteView c3;
  ByteView c2;
  Layout layout;
  PointForm c1_form = PointForm::kUncompressed;
};
using Candidates = std::vector<Parts>;

Error c1_off_the_curve() {
  return reason::kBadCiphertext(
      "The ciphertext does not start with a point on the SM2 curve, in DER, C1C3C2 or C1C2C3. It "
      "is damaged, or is not an SM2 ciphertext.");
}

Error cut_short() { return reason::kBadCiphertext("The ciphertext is cut short. Copy it again."); }

/// What follows C1 is C3 || C2 or C2 || C3.
Result<Candidates> after_point(const engine::PublicKey& c1, PointForm form, ByteView rest) {
  if (rest.size() < kC3Size) return cut_short();
  return Candidates{
      {c1, rest.first(kC3Size), rest.subspan(kC3Size), Layout::kC1C3C2, form},
      {c1, rest.last(kC3Size), rest.first(rest.size() - kC3Size), Layout::kC1C2C3, form}};
}

/// x, y, C3, the length of C2 as a little-endian word, and C2 in a buffer that may be longer.
std::optional<Parts> split_sdf(const engine::Engine& engine, ByteView bytes) {
  ByteReader in(bytes);
  const ByteView x = in.raw(kSdfNumberSize);
  const ByteView y = in.raw(kSdfNumberSize);
  const ByteView c3 = in.raw(kC3Size);
  const ByteView c2 = in.raw(__builtin_bswap32(in.u32()));
  if (!in.ok() || in.rest().chars().find_first_not_of('\0') != std::string::npos) return {};
  const auto c1 = point_at(engine, x, y);
  if (!c1) return std::nullopt;
  return Parts{*c1, c3, c2, Layout::kSdf};
}

/// Empty if it does not even begin as the DER form does.
std::optional<Result<Candidates>> split_der(const engine::Engine& engine, ByteView bytes) {
  der::Reader outer(bytes);
  der::Reader fields = outer.enter();
  const ByteView x = fields.read(der::kInteger);
  const ByteView y = fields.read(der::kInteger);
  const ByteView first = fields.read(der::kOctetString);
  const ByteView second = fields.read(der::kOctetString);
  if (!fields.ok()) return std::nullopt;
  const auto c1 = point_at(engine, x, y);
  if (!c1) return c1_off_the_curve();
  if (!fields.finished() || !outer.finished()) {
    return reason::kBadCiphertext("The DER ciphertext has trailing bytes. Remove them.");
  }
  Candidates candidates;
  if (first.size() == kC3Size) candidates.push_back({*c1, first, second, Layout::kDer});
  if (second.size() == kC3Size) candidates.push_back({*c1, second, first, Layout::kDerC1C2C3});
  if (candidates.empty()) return reason::kBadCiphertext("The DER ciphertext has no 32-byte C3.");
  return candidates;
}

Result<Candidates> split_ciphertext(const engine::Engine& engine, ByteView bytes) {
  if (bytes.empty()) return reason::kBadCiphertext("The ciphertext is empty.");
  // Two coordinates never satisfy the equation by chance, but one x in two has a point. So a
  // compressed C1 comes last, or it would claim a bare one that starts with 02 or 03.
  for (const PointForm form :
       {PointForm::kUncompressed, PointForm::kBare, PointForm::kCompressed}) {
    ByteReader in(bytes);
    if (const auto c1 = read_point(engine, in.raw(size_of(form)), form)) {
      return after_point(*c1, form, in.rest());
    }
  }
  if (auto candidates = split_der(engine, bytes)) return *std::move(candidates);
  if (const auto parts = split_sdf(engine, bytes)) return Candidates{*parts};
  if (bytes.size() <= size_of(PointForm::kCompressed) + kC3Size) return cut_short();
  if (bytes.front() != der::kSequence) return c1_off_the_curve();
  return reason::kBadCiphertext(
      "The ciphertext is DER that is cut short or damaged, or its C1 is not on the SM2 curve.");
}

Error failure_of(engine::Outcome outcome) {
  if (outcome == engine::Outcome::kBadPublicKey || outcome == engine::Outcome::kBadPrivateKey) {
    return reason::kBadKey("The key is not a valid SM2 key.");
  }
  return reason::kCannotOpen(
      "The ciphertext does not open with this key. It was made for another, or is altered, cut "
      "short or followed by trailing bytes, or has the all-zero key stream that SM2 forbids.");
}

}  // namespace

std::string_view name_of(Layout layout) {
  return std::array{"der", "c1c3c2", "c1c2c3", "der-c1c2c3", "sdf"}.at(static_cast<size_t>(layout));
}

std::string_view name_of(PointForm form) {
  return std::array{"uncompressed", "bare", "compressed"}.at(static_cast<size_t>(form));
}

std::string describe(const CiphertextForm& form) {
  std::string text(name_of(form.layout));
  if (form.c1 != PointForm::kUncompressed)
    text.append(" with a ").append(name_of(form.c1)) += " C1";
  return text.append(", ").append(name_of(form.encoding));
}

Result<std::vector<Reading>> read_ciphertext(const engine::Engine& engine, ByteView input,
                                             std::optional<Layout> layout) {
  const Decoded decoded = decode(input);
  SMGATE_ASSIGN(const Candidates candidates, split_ciphertext(engine, decoded.bytes));
  if (candidates.front().c2.empty()) {
    return reason::kBadCiphertext("The ciphertext has an empty plaintext, which SM2 forbids.");
  }
  std::vector<Reading> readings;
  for (const Parts& parts : candidates) {
    const bool is_der = parts.layout == Layout::kDerC1C2C3 && layout == Layout::kDer;
    if (layout && layout != parts.layout && !is_der) continue;
    ByteWriter strict(engine::kSm2Overhead + parts.c2.size());
    readings.push_back({strict.raw(parts.c1).raw(parts.c3).raw(parts.c2).take(),
                        {parts.layout, parts.c1_form, decoded.encoding}});
  }
  if (!readings.empty()) return readings;
  const Layout found = candidates.front().layout;
  return reason::kBadCiphertext("The ciphertext is " + std::string(name_of(found)) +
                                (found == Layout::kC1C3C2 ? " or c1c2c3" : "") + ", not " +
                                std::string(name_of(*layout)) + ". Leave the format to auto.");
}

Bytes write_ciphertext(ByteView strict, const CiphertextForm& form) {
  ByteReader in(strict);
  const auto c1 = in.fixed<engine::PublicKey>();
  const ByteView x = c1.view().subspan(1, kNumberSize);
  const ByteView y = c1.view().last(kNumberSize);
  ByteView first = in.raw(kC3Size);
  ByteView second = in.rest();
  if (form.layout == Layout::kC1C2C3 || form.layout == Layout::kDerC1C2C3) std::swap(first, second);

  ByteWriter out(strict.size() + 2 * kSdfNumberSize);
  if (form.layout == Layout::kC1C3C2 || form.layout == Layout::kC1C2C3) {
    out.raw(write_point(c1, form.c1)).raw(first).raw(second);
  } else if (form.layout == Layout::kSdf) {
    const Bytes zeros(kSdfNumberSize - kNumberSize, '\0');
    out.raw(zeros).raw(x).raw(zeros).raw(y).raw(first);
    out.u32(__builtin_bswap32(static_cast<uint32_t>(second.size()))).raw(second);
  } else {
    out.raw(der::element(der::kSequence, der::integer(x) + der::integer(y) +
                                             der::element(der::kOctetString, first) +
                                             der::element(der::kOctetString, second)));
  }
  return form.encoding == Encoding::kBinary ? out.take() : encode(out.view(), form.encoding);
}

std::vector<Result<Bytes>> encrypt(const engine::Engine& engine,
                                   std::span<const Encryption> batch) {
  std::vector<Bytes> strict(batch.size());
  std::vector<engine::EncryptJob> jobs(batch.size());
  for (size_t i = 0; i < batch.size(); ++i) {
    strict[i].resize(engine::kSm2Overhead + batch[i].plaintext.size());
    jobs[i] = {batch[i].key, batch[i].plaintext, writable(strict[i])};
  }
  engine.encrypt(jobs);

  std::vector<Result<Bytes>> results;
  results.reserve(batch.size());
  for (size_t i = 0; i < batch.size(); ++i) {
    if (jobs[i].outcome == engine::Outcome::kOk) {
      results.emplace_back(write_ciphertext(std::exchange(strict[i], {}), batch[i].form));
    } else if (batch[i].plaintext.empty()) {
      results.emplace_back(
          reason::kBadRequest("The plaintext is empty. SM2 encrypts one byte or more."));
    } else {
      results.emplace_back(failure_of(jobs[i].outcome));
    }
  }
  return results;
}

std::vector<Result<Decrypted>> decrypt(const engine::Engine& engine,
                                       std::span<const Decryption> batch) {
  struct Attempt {
    size_t item;
    std::vector<Reading> untried;
    Bytes plaintext{};
  };
  std::vector<Result<Decrypted>> results(batch.size(), Decrypted());
  std::vector<Attempt> attempts;
  for (size_t i = 0; i < batch.size(); ++i) {
    if (auto readings = read_ciphertext(engine, batch[i].ciphertext, batch[i].layout)) {
      attempts.push_back({i, *std::move(readings)});
    } else {
      results[i] = readings.error();
    }
  }

  // Each round tries the likeliest reading that is left of every item, in one batch.
  while (!attempts.empty()) {
    std::vector<engine::DecryptJob> jobs;
    jobs.reserve(attempts.size());
    for (auto& [item, untried, plaintext] : attempts) {
      plaintext.resize(untried.front().strict.size() - engine::kSm2Overhead);
      jobs.push_back({batch[item].key, untried.front().strict, writable(plaintext)});
    }
    engine.decrypt(jobs);
    for (size_t i = 0; i < jobs.size(); ++i) {
      auto& [item, untried, plaintext] = attempts[i];
      if (jobs[i].outcome == engine::Outcome::kOk) {
        results[item] = Decrypted{std::move(plaintext), untried.front().form};
        untried.clear();
      } else {
        untried.erase(untried.begin());
        if (untried.empty()) results[item] = failure_of(jobs[i].outcome);
      }
    }
    std::erase_if(attempts, [](const auto& attempt) { return attempt.untried.empty(); });
  }
  return results;
}

}  // namespace smgate::formats
