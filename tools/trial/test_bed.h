#pragma once

#include <mutex>
#include <optional>

#include "sdk/cpp/operator.h"
#include "tools/process/gateway_child.h"
#include "tools/process/on_signal.h"
#include "tools/trial/options.h"

namespace smgate::tools {

inline constexpr Reason kTrialFailed{Code::kDataLoss, "TRIAL_FAILED"};

/// The largest message that a gateway can be set to take.
inline constexpr size_t kLargestMessage = size_t{64} << 20;

/// A trial waits this long for a gateway that has gone away.
inline const sdk::ConnectionOptions kTrialConnection{.patience = std::chrono::seconds(10)};

/// A scratch folder and a gateway to try. Neither the folder nor a gateway that it started outlives
/// it, even if a signal ends the process. Use it on the main thread.
class TestBed {
 public:
  /// A gateway of its own is set to take messages of `message_bytes`.
  static Result<std::unique_ptr<TestBed>> start(const TrialOptions& options, size_t message_bytes);
  ~TestBed();

  const std::filesystem::path& folder() const { return folder_; }
  const sdk::Operator& admin() const { return *admin_; }

  /// Creates a tenant that allows gateway custody, and gives its backend's credential. On a gateway
  /// that was given, the name gets a suffix that no other run has.
  Result<v1::Credential> add_tenant(const std::string& name) const;

  /// These two are for a gateway of its own. The second returns only if that exits.
  const GatewayChild& own_gateway() const { return *child_; }
  Error outlast_gateway();

  /// Stops a gateway of its own, which has to drain and exit with 0.
  Status finish();

 private:
  TestBed();
  Status set_up(const TrialOptions& options, size_t message_bytes);
  void clean_up();

  std::mutex mutex_;  ///< Keeps a signal from cleaning up in the middle of a start or a stop.
  std::filesystem::path folder_;
  std::optional<GatewayChild> child_;
  std::optional<sdk::Operator> admin_;
  std::string suffix_;
  size_t message_bytes_ = 0;
  OnSignal on_signal_;
};

}  // namespace smgate::tools
