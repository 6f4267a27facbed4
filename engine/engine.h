#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/integrity.h"
#include "engine/jobs.h"

namespace smgate::engine {

/// A family of code paths. Within one, each primitive uses the best kernel that the CPU can run.
enum class Isa { kPortable, kSse, kAvx2, kAvx512, kNeon };

/// The spelling that `SMGATE_ISA` takes.
std::string_view name_of(Isa isa);

/// The families that this CPU and operating system can run, slowest first.
std::vector<Isa> supported_isas();

inline constexpr Reason kIsaUnavailable{Code::kFailedPrecondition, "ISA_UNAVAILABLE"};
inline constexpr Reason kSelfTestFailed{Code::kInternal, "SELF_TEST_FAILED"};

struct Options {
  /// By default the one that `SMGATE_ISA` names, or else the fastest.
  std::optional<Isa> isa{};
  /// Memory for the tables that speed up public keys in frequent use. Zero turns them off.
  size_t key_table_bytes = size_t{64} << 20;
  GpuOptions gpu{};
};

/// SM2, SM3 and SM4-GCM over batches, one job to a vector lane. A batch may have any size and any
/// mix of keys and lengths, and runs on the calling thread. No branch or address depends on a
/// secret. Thread-safe; copies share their key tables.
class Engine {
 public:
  /// Picks the kernels and checks them against known answers.
  static Result<Engine> create(const Options& options = {});

  Isa isa() const;
  /// The kernel behind each primitive, for people to read.
  std::string description() const;
  /// The devices behind `check` and what they have done, or why there are none, for people to read.
  std::string gpu_description() const;
  GpuState gpu_state() const;

  /// Changes those options, here and in every copy, while batches run. It may take as long as a
  /// device's tests, and changes nothing if it fails. One caller at a time.
  Status retune(size_t key_table_bytes, const GpuTuning& gpu) const;

  void digest(std::span<DigestJob> jobs) const;
  void mac(std::span<MacJob> jobs) const;
  /// The one call that may use a GPU, which pays for batches of many messages. Every job gets its
  /// verdict whatever a device does.
  void check(std::span<IntegrityJob> jobs) const;

  void generate_keys(std::span<KeyPair> keys) const;
  void derive_public_keys(std::span<PublicKeyJob> jobs) const;
  void encrypt(std::span<EncryptJob> jobs) const;
  void decrypt(std::span<DecryptJob> jobs) const;
  void sign(std::span<SignJob> jobs) const;
  void verify(std::span<VerifyJob> jobs) const;

  void seal(std::span<GcmJob> jobs) const;
  void open(std::span<GcmJob> jobs) const;

  // Batches of one.
  Digest digest(ByteView message) const;
  Mac mac(ByteView key, ByteView message) const;
  KeyPair generate_key() const;
  bool is_on_curve(const PublicKey& key) const;

  // These three are for smgate's own gateway, and may change in any release.

  /// How many public keys have a table now.
  size_t key_tables() const;
  /// An engine on the same kernels and devices, but with key tables and a tuning of its own. The
  /// number of streams is not a fork's to change.
  Engine fork(size_t key_table_bytes) const;
  /// A copy that tells `handler` of the faults that its own calls meet.
  Engine reporting_to(GpuFaultHandler handler) const;

 private:
  struct State;
  explicit Engine(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
  GpuFaultHandler on_gpu_fault_;
};

}  // namespace smgate::engine
