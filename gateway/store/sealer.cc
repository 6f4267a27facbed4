#include "gateway/store/sealer.h"

#include <vector>

#include "base/byte_io.h"

namespace smgate::gateway {
namespace {

constexpr size_t kCounterSize = 8;
constexpr size_t kPrefixSize = 16 + kCounterSize;

/// What one GCM job points to.
struct Parameters {
  engine::Sm4Key key;
  Bytes nonce;
  Bytes associated_data;
};

Bytes nonce_of(uint64_t counter) { return ByteWriter().u32(0).u64(counter).take(); }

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
  std::vector<Parameters> parameters(jobs.size());
  std::vector<engine::GcmJob> gcm(jobs.size());
  for (size_t i = 0; i < jobs.size(); ++i) {
    Job& job = jobs[i];
    const uint64_t counter = job.sealer->next_nonce_.fetch_add(1, std::memory_order_relaxed);
    const size_t size = kPrefixSize + job.input.size() + engine::kGcmTagSize;
    job.output = ByteWriter(size).raw(job.sealer->salt_).u64(counter).take();
    job.output.resize(size);
    parameters[i].nonce = nonce_of(counter);
    parameters[i].associated_data = job.sealer->associated_data(job.place);
    gcm[i] = {&job.sealer->own_subkey_, parameters[i].nonce, parameters[i].associated_data,
              job.input, writable(job.output).subspan(kPrefixSize)};
  }
  engine.seal(gcm);
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].ok = gcm[i].outcome == engine::Outcome::kOk;
}

void Sealer::open(const engine::Engine& engine, std::span<Job> jobs) {
  std::vector<Parameters> parameters(jobs.size());
  std::vector<engine::GcmJob> gcm(jobs.size());
  Salt previous_salt{};
  for (size_t i = 0; i < jobs.size(); ++i) {
    Job& job = jobs[i];
    ByteReader reader(job.input);
    const auto salt = reader.fixed<Salt>();
    const bool same_writer = i > 0 && jobs[i - 1].sealer == job.sealer && salt == previous_salt;
    previous_salt = salt;
    parameters[i] = {same_writer ? parameters[i - 1].key : job.sealer->subkey(engine, salt),
                     nonce_of(reader.u64()), job.sealer->associated_data(job.place)};
    // A value too short to be sealed leaves too little here, which the engine refuses.
    const ByteView sealed = reader.rest();
    job.output.resize(sealed.size() - std::min(sealed.size(), engine::kGcmTagSize));
    gcm[i] = {&parameters[i].key, parameters[i].nonce, parameters[i].associated_data, sealed,
              writable(job.output)};
  }
  engine.open(gcm);
  for (size_t i = 0; i < jobs.size(); ++i) jobs[i].ok = gcm[i].outcome == engine::Outcome::kOk;
}

engine::Sm4Key Sealer::subkey(const engine::Engine& engine, const Salt& salt) const {
  return engine::Sm4Key::prefix_of(derive_key(engine, key_, "smgate/store/seal", salt).expose());
}

Bytes Sealer::associated_data(ByteView place) const {
  return ByteWriter(8 + place.size()).u64(number_of(tenant_)).raw(place).take();
}

}  // namespace smgate::gateway
