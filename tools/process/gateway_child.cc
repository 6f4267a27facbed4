#include "tools/process/gateway_child.h"

#include <csignal>

#include "base/file.h"
#include "gateway/app/serve.h"
#include "sdk/cpp/credential.h"

namespace smgate::tools {
namespace {

using namespace std::chrono;

constexpr seconds kPatience{60};
constexpr std::string_view kOutputFile = "gateway.out";
constexpr std::string_view kLogFile = "gateway.log";

}  // namespace

Status GatewayChild::start(const std::string& config) {
  if (!ports_) {
    SMGATE_ASSIGN(ReservedPort relay, ReservedPort::take());
    SMGATE_ASSIGN(ReservedPort admin, ReservedPort::take());
    ports_.emplace(Ports{std::move(relay), std::move(admin)});
  }
  Command command{.arguments = {program_, "serve", "--data", data_dir(), "--listen", address(),
                                "--admin-listen", admin_address()},
                  .output = folder_ / kOutputFile,
                  .errors = folder_ / kLogFile};
  if (!config.empty()) {
    const std::filesystem::path path = folder_ / "smgate.toml";
    SMGATE_TRY(write_private_file(path, config, IfExists::kReplace));
    command.arguments.insert(command.arguments.end(), {"--config", path});
  }
  std::error_code ignored;
  std::filesystem::remove(command.output, ignored);
  SMGATE_ASSIGN(process_, ChildProcess::start(command));

  if (Status ready = await_ready_line(); !ready) {
    process_.reset();
    return ready;
  }
  SMGATE_ASSIGN(operator_credential_, sdk::read_credential(data_dir() / gateway::kOperatorFile));
  return {};
}

Status GatewayChild::await_ready_line() {
  for (const auto deadline = steady_clock::now() + kPatience; steady_clock::now() < deadline;) {
    if (const std::optional<int> status = process_->wait(milliseconds(2))) {
      return kChildFailed("The gateway exited with status " + std::to_string(*status) + ":\n" +
                          log());
    }
    const Result<Bytes> output = read_file(folder_ / kOutputFile);
    if (output && output->starts_with("smgate is ready") && output->ends_with('\n')) return {};
  }
  return kChildFailed("The gateway was not ready within a minute:\n" + log());
}

int GatewayChild::stop(int signal) {
  const std::unique_ptr<ChildProcess> process = std::move(process_);
  process->signal(signal);
  if (const std::optional<int> status = process->wait(kPatience)) return *status;
  process->signal(SIGKILL);
  return process->wait(kPatience).value_or(-1);
}

std::string GatewayChild::log() const {
  const Result<Bytes> text = read_file(folder_ / kLogFile);
  return text ? *text : std::string();
}

}  // namespace smgate::tools
