#include "engine/engine.h"

#include <cstdlib>
#include <map>
#include <mutex>

#include "engine/cpu/dispatch.h"
#include "engine/cpu/self_test.h"
#include "engine/cpu/sm2/sm2.h"
#include "engine/cpu/sm4/gcm.h"
#include "engine/gpu/checker.h"
#include "engine/meter.h"

namespace smgate::engine {
namespace {

constexpr MeteredCall::Account kHashing = &Meter::Reading::hashing;
constexpr MeteredCall::Account kVerifying = &Meter::Reading::verifying;
constexpr MeteredCall::Account kCiphering = &Meter::Reading::ciphering;

struct Family {
  Isa isa;
  std::string_view name;
  cpu::Features needs;
};

/// In the order of `Isa`.
constexpr std::array<Family, 5> kFamilies{{
    {Isa::kPortable, "portable", 0},
    {Isa::kSse, "sse", cpu::kSse},
    {Isa::kAvx2, "avx2", cpu::kSse | cpu::kAvx2},
    {Isa::kAvx512, "avx512", cpu::kSse | cpu::kAvx2 | cpu::kAvx512},
    {Isa::kNeon, "neon", cpu::kNeon},
}};

bool can_run(const Family& family) { return cpu::has_all(cpu::usable_features(), family.needs); }

Error unavailable(const std::string& cause) {
  std::string choices;
  for (const Isa isa : supported_isas()) {
    choices += choices.empty() ? "" : ", ";
    choices += name_of(isa);
  }
  return kIsaUnavailable(cause + " Choose one of " + choices + ", or leave it unset.");
}

Result<Isa> choose_isa(const Options& options) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing in smgate changes its environment.
  const char* variable = std::getenv("SMGATE_ISA");
  const std::string name(options.isa ? name_of(*options.isa) : variable ? variable : "");
  if (name.empty()) return supported_isas().back();

  const std::string request =
      (options.isa ? "The code path is set to \"" : "SMGATE_ISA is \"") + name;
  const auto* family = std::ranges::find(kFamilies, name, &Family::name);
  if (family == kFamilies.end()) return unavailable(request + "\", which is not a code path.");
  if (!can_run(*family)) return unavailable(request + "\", which this machine cannot run.");
  return family->isa;
}

Status run_self_tests(cpu::Features features) {
  SMGATE_TRY(cpu::self_test(cpu::sm3_core_for(features)));
  SMGATE_TRY(cpu::self_test(cpu::sm4_core_for(features)));
  return cpu::self_test(cpu::Sm2(features, cpu::hash_kernels_for(features), /*key_table_bytes=*/0));
}

/// Tests each set of kernels once in the life of the process.
Status self_test_result(cpu::Features features) {
  static std::mutex mutex;
  static std::map<cpu::Features, Status> results;
  const std::scoped_lock lock(mutex);
  if (!results.contains(features)) results.emplace(features, run_self_tests(features));
  return results.at(features);
}

}  // namespace

std::string_view name_of(Isa isa) { return kFamilies.at(static_cast<size_t>(isa)).name; }

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas;
  for (const Family& family : kFamilies) {
    if (can_run(family)) isas.push_back(family.isa);
  }
  return isas;
}

struct Engine::State {
  State(Isa family, cpu::Features features, size_t key_table_bytes)
      : isa(family),
        hash(cpu::hash_kernels_for(features)),
        gcm(cpu::sm4_core_for(features)),
        sm2(features, hash, key_table_bytes) {}

  Isa isa;
  const cpu::HashKernels& hash;
  const cpu::sm4::Core& gcm;
  cpu::Sm2 sm2;
  std::unique_ptr<gpu::Checker> checker;
};

Result<Engine> Engine::create(const Options& options) {
  SMGATE_ASSIGN(const Isa isa, choose_isa(options));
  const cpu::Features features = cpu::features_of(isa);
  SMGATE_TRY(self_test_result(features));
  auto state = std::make_shared<State>(isa, features, options.key_table_bytes);
  SMGATE_ASSIGN(state->checker, gpu::Checker::open(options.gpu, state->hash));
  return Engine(std::move(state));
}

Isa Engine::isa() const { return state_->isa; }

std::string Engine::description() const {
  return "SM2 " + std::string(state_->sm2.name()) + ", SM3 " + std::string(state_->hash.name) +
         ", SM4-GCM " + std::string(state_->gcm.name);
}

std::string Engine::gpu_description() const { return state_->checker->description(); }

GpuState Engine::gpu_state() const { return state_->checker->state(); }

size_t Engine::key_tables() const { return state_->sm2.key_tables().size(); }

Status Engine::retune(size_t key_table_bytes, const GpuTuning& gpu) const {
  SMGATE_TRY(state_->checker->retune(gpu));
  state_->sm2.key_tables().resize(key_table_bytes);
  return {};
}

Engine Engine::fork(size_t key_table_bytes) const {
  auto state = std::make_shared<State>(isa(), cpu::features_of(isa()), key_table_bytes);
  state->checker = state_->checker->fork();
  return Engine(std::move(state));
}

Engine Engine::reporting_to(GpuFaultHandler handler) const {
  Engine copy = *this;
  copy.on_gpu_fault_ = std::move(handler);
  return copy;
}

void Engine::digest(std::span<DigestJob> jobs) const {
  const MeteredCall call(kHashing);
  state_->hash.digest(jobs);
}

void Engine::mac(std::span<MacJob> jobs) const {
  const MeteredCall call(kHashing);
  state_->hash.mac(jobs);
}

void Engine::check(std::span<IntegrityJob> jobs) const {
  const MeteredCall call(kHashing);
  state_->checker->check(jobs, on_gpu_fault_);
}

void Engine::generate_keys(std::span<KeyPair> keys) const { state_->sm2.generate_keys(keys); }
void Engine::derive_public_keys(std::span<PublicKeyJob> jobs) const {
  state_->sm2.derive_public_keys(jobs);
}

void Engine::encrypt(std::span<EncryptJob> jobs) const {
  const MeteredCall call(kCiphering, jobs.size(), state_->sm2.lanes());
  state_->sm2.encrypt(jobs);
}

void Engine::decrypt(std::span<DecryptJob> jobs) const {
  const MeteredCall call(kCiphering, jobs.size(), state_->sm2.lanes());
  state_->sm2.decrypt(jobs);
}

void Engine::sign(std::span<SignJob> jobs) const {
  const MeteredCall call(kCiphering, jobs.size(), state_->sm2.lanes());
  state_->sm2.sign(jobs);
}

void Engine::verify(std::span<VerifyJob> jobs) const {
  const MeteredCall call(kVerifying, jobs.size(), state_->sm2.lanes());
  state_->sm2.verify(jobs);
}

void Engine::seal(std::span<GcmJob> jobs) const {
  const MeteredCall call(kCiphering);
  cpu::sm4::seal(state_->gcm, jobs);
}

void Engine::open(std::span<GcmJob> jobs) const {
  const MeteredCall call(kCiphering);
  cpu::sm4::open(state_->gcm, jobs);
}

Digest Engine::digest(ByteView message) const {
  DigestJob job{.message = {message}};
  digest(std::span(&job, 1));
  return job.digest;
}

Mac Engine::mac(ByteView key, ByteView message) const {
  MacJob job{.key = key, .message = message};
  mac(std::span(&job, 1));
  return job.mac;
}

KeyPair Engine::generate_key() const {
  KeyPair key;
  generate_keys(std::span(&key, 1));
  return key;
}

bool Engine::is_on_curve(const PublicKey& key) const { return state_->sm2.is_on_curve(key); }

}  // namespace smgate::engine
