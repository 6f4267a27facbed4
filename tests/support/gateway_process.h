#pragma once

#include <string>

#include "sdk/cpp/backend.h"
#include "sdk/cpp/device.h"
#include "sdk/cpp/operator.h"
#include "tests/support/scratch_dir.h"
#include "tools/process/gateway_child.h"

namespace smgate::test {

/// The path of the `smgate` that this build made.
std::filesystem::path smgate_program();

/// A real `smgate serve` on a scratch folder and free loopback ports, which ends with the test.
/// Every method throws on failure, and so fails the test. Start it from the test's own thread.
class GatewayProcess {
 public:
  /// Starts it. `config` is the text of its TOML file.
  explicit GatewayProcess(std::string config = {});
  /// Expects a gateway that still runs to drain and exit with 0. Prints its log if the test failed.
  ~GatewayProcess();

  /// `kill -9`.
  void kill();
  /// SIGTERM. Gives the exit status.
  int terminate();
  /// After either of those: starts it again, on the same ports and data.
  void restart();
  void restart(std::string config);
  /// From one to the other it does nothing at all, though its connections stay open.
  void pause() const { child_.pause(); }
  void resume() const { child_.resume(); }

  pid_t pid() const { return child_.pid(); }
  std::string address() const { return child_.address(); }
  std::string admin_address() const { return child_.admin_address(); }
  std::filesystem::path data_dir() const { return child_.data_dir(); }
  /// Its stderr, over all its starts.
  std::string log() const { return child_.log(); }

  const v1::Credential& operator_credential() const { return child_.operator_credential(); }
  sdk::Operator admin() const { return sdk::Operator(operator_credential()); }
  /// How devices and backends reach it.
  v1::Contact contact() const;

  void add_tenant(const std::string& name, bool gateway_custody = true) const;
  v1::Credential add_backend(const std::string& tenant,
                             const sdk::TokenOptions& options = {}) const;

  // Each of these creates the user if need be.
  v1::Invitation invite(const std::string& tenant, const sdk::Address& device) const;
  /// Its keys are in `identity()`, and `connection().token()` gives its token.
  sdk::Device enrol(const std::string& tenant, const sdk::Address& device,
                    const sdk::DeviceOptions& options = {}) const;
  v1::User add_held_device(const std::string& tenant, const sdk::Address& device) const;

  /// Where `enrol` keeps a device.
  std::filesystem::path folder_of(const std::string& tenant, const sdk::Address& device) const;

 private:
  ScratchDir scratch_;
  std::string config_;
  tools::GatewayChild child_;
};

}  // namespace smgate::test
