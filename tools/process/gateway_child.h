#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "smgate/v1/common.pb.h"
#include "tools/process/child_process.h"
#include "tools/process/reserved_port.h"

namespace smgate::tools {

/// `smgate serve` as a child process on free loopback ports, with all its files in one folder.
class GatewayChild {
 public:
  GatewayChild(std::filesystem::path program, std::filesystem::path folder)
      : program_(std::move(program)), folder_(std::move(folder)) {}

  /// Returns once it is ready. A later start has the same ports and data. `config` is TOML.
  Status start(const std::string& config = {});
  /// Signals it and waits, though not for ever. Gives the exit status as a shell does.
  int stop(int signal);
  void pause() const { process_->pause(); }
  void resume() const { process_->resume(); }

  bool running() const { return process_ != nullptr; }
  /// Whether one that is `running` has exited by itself.
  bool has_exited() { return process_->wait({}).has_value(); }
  pid_t pid() const { return process_->pid(); }
  std::string address() const { return ports_->relay.address(); }
  std::string admin_address() const { return ports_->admin.address(); }
  const v1::Credential& operator_credential() const { return operator_credential_; }
  std::filesystem::path data_dir() const { return folder_ / "data"; }
  /// What it has written to stderr, over all its starts.
  std::string log() const;

 private:
  struct Ports {
    ReservedPort relay;
    ReservedPort admin;
  };

  Status await_ready_line();

  std::filesystem::path program_;
  std::filesystem::path folder_;
  std::optional<Ports> ports_;  ///< From the first start.
  std::unique_ptr<ChildProcess> process_;
  v1::Credential operator_credential_;
};

}  // namespace smgate::tools
