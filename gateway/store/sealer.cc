#include "gateway/store/sealer.h"

#include <vector>

#include "base/byte_io.h"

namespace smgate::gateway {
namespace {

constexpr size_t kCounterSize = 8;
constexpr size_t kPrefixSize = 16 + kCounterSize;

/// The nonces and associated data of a batch's GCM jobs, in one buffer that never moves.
class Parameters {
 public:
  explicit Parameters(std::span<const Sealer::Job> jobs) : bytes_(size_for(jobs)) {}

  ByteView nonce(uint64_t counter) { return bytes_.u32(0).u64(counter).view().last(kNonceSize); }
  ByteView associated_data(TenantId tenant, ByteView place) {
    return bytes_.u64(number_of(tenant)).raw(place).view().last(sizeof tenant + place.size());
  }

 private:
  static constexpr size_t kNonceSize = 4 + kCounterSize;

  static size_t size_for(std::span<const Sealer::Job> jobs) {
    size_t size = 0;
    for (const Sealer::Job& job : jobs) size += kNonceSize + sizeof(TenantId) + job.place.size();
    return size;
  }

  ByteWriter bytes_;
};

}  // namespace

engine::Mac derive_key(const engine::Engine& engine, const DataKey& key, std::string_view purpose,
                       ByteView context) {
  return engine.mac(key.expose(), ByteWriter().field(purpose).field(context).view());
}

Sealer::Sealer(const engine::Engine& engine, TenantId tenant, const DataKey& key)
    : tenant_(tenant),
      key_(key),
      salt_(Salt::prefix_of(random_bytes(Salt::kSize))),
      own_subkey_(subkey(engine, salt_)) {}

void Sealer::seal(const engine::Engine& engine, std::span<Job> jobs) {
  Parameters parameters(jobs);
  std::vector<engine::GcmJob> gcm(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    Job& job = jobs[i];
    const uint64_t counter = job.sealer->next_nonce_.fetch_add(1, std::memory_order_relaxed);
    const size_t size = kPrefixSize + job.input.size() + engine::kGcmTagSize;
    job.output = ByteWriter(size).raw(job.sealer->salt_).u64(counter).take();
    job.output.resize(size);
    gcm[i] = {&job.sealer->own_subkey_, parameters.nonce(counter),
              parameters.associated_data(job.sealer->tenant_, job.place), job.input,
              writable(job.output).subspan(kPrefixSize)};
  }
  engine.seal(gcm);
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].ok = gcm[i].outcome == engine::Outcome::kOk;
}

void Sealer::open(const engine::Engine& engine, std::span<Job> jobs) {
  Parameters parameters(jobs);
  std::vector<engine::GcmJob> gcm(jobs.size());
  std::vector<engine::Sm4Key> keys(jobs.size());
  Salt previous_salt{};
  for (size_t i = 0; i < jobs.size(); ++i) {
    Job& job = jobs[i];
    ByteReader reader(job.input);
    const auto salt = reader.fixed<Salt>();
    const bool same_writer = i > 0 && jobs[i - 1].sealer == job.sealer && salt == previous_salt;
    previous_salt = salt;
    keys[i] = same_writer ? keys[i - 1] : job.sealer->subkey(engine, salt);
    const ByteView nonce = parameters.nonce(reader.u64());
    // A value too short to be sealed leaves too little here, which the engine refuses.
    const ByteView sealed = reader.rest();
    job.output.resize(sealed.size() - std::min(sealed.size(), engine::kGcmTagSize));
    gcm[i] = {&keys[i], nonce, parameters.associated_data(job.sealer->tenant_, job.place), sealed,
              writable(job.output)};
  }
  engine.open(gcm);
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].ok = gcm[i].outcome == engine::Outcome::kOk;
}

engine::Sm4Key Sealer::subkey(const engine::Engine& engine, const Salt& salt) const {
  return engine::Sm4Key::prefix_of(derive_key(engine, key_, "smgate/store/seal", salt).expose());
}

}  // namespace smgate::gateway
