#include "tools/trial/test_bed.h"

#include <fmt/core.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/encoding.h"
#include "base/file.h"
#include "gateway/app/serve.h"
#include "sdk/cpp/credential.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDefaultBodyLimit = size_t{3} << 20;

/// Nothing, so that every setting is the default, unless the messages are too large for that.
std::string config_for(size_t message_bytes) {
  if (message_bytes <= kDefaultBodyLimit) return {};
  return fmt::format("[limits]\nmax_body_bytes = {}\n", message_bytes);
}

}  // namespace

TestBed::TestBed()
    : on_signal_([this](int signal) {
        const std::scoped_lock lock(mutex_);
        clean_up();
        die_of(signal);
      }) {}

TestBed::~TestBed() {
  const std::scoped_lock lock(mutex_);
  clean_up();
}

Result<std::unique_ptr<TestBed>> TestBed::start(const TrialOptions& options, size_t message_bytes) {
  std::unique_ptr<TestBed> bed(new TestBed());
  SMGATE_TRY(bed->set_up(options, message_bytes));
  return bed;
}

Status TestBed::set_up(const TrialOptions& options, size_t message_bytes) {
  const std::scoped_lock lock(mutex_);
  message_bytes_ = message_bytes;
  std::error_code error;
  std::string folder = fs::temp_directory_path(error) / "smgate-XXXXXX";
  if (error || mkdtemp(folder.data()) == nullptr) {
    return kFileError("Cannot make a scratch folder: " +
                      std::generic_category().message(error ? error.value() : errno) +
                      ". Set TMPDIR to a folder that you can write to.");
  }
  folder_ = folder;

  if (options.gateway.empty()) {
    child_.emplace(this_program(), folder_);
    SMGATE_TRY(child_->start(config_for(message_bytes)));
    admin_.emplace(child_->operator_credential(), kTrialConnection);
    return {};
  }
  fs::path path = options.gateway;
  if (fs::is_directory(path, error)) path /= gateway::kOperatorFile;
  SMGATE_ASSIGN(const v1::Credential credential, sdk::read_credential(path));
  if (!credential.tenant().empty()) {
    return reason::kNotAllowed(path.string() + " is a backend's credential, not the operator's.");
  }
  admin_.emplace(credential, kTrialConnection);
  suffix_ = "-" + to_hex(random_bytes(4));
  return {};
}

Result<v1::Credential> TestBed::add_tenant(const std::string& name) const {
  v1::Tenant tenant;
  tenant.set_name(name + suffix_);
  tenant.set_gateway_custody(true);
  SMGATE_TRY(admin_->create_tenant(tenant));
  SMGATE_ASSIGN(const auto token,
                admin_->create_token(tenant.name(), {.lifetime = std::chrono::days(1)}));
  if (!child_) {
    SMGATE_ASSIGN(const auto limits,
                  sdk::Connection(token.credential(), kTrialConnection).limits());
    if (message_bytes_ > limits.max_body_bytes()) {
      return reason::kTooLarge(
          fmt::format("That gateway takes messages of {} bytes at most, not {}.",
                      limits.max_body_bytes(), message_bytes_));
    }
  }
  return token.credential();
}

Error TestBed::outlast_gateway() {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(250))) {
    const std::scoped_lock lock(mutex_);
    if (child_->has_exited()) return kChildFailed("The gateway has stopped:\n" + child_->log());
  }
}

Status TestBed::finish() {
  const std::scoped_lock lock(mutex_);
  admin_.reset();
  if (!child_) return {};
  const int status = child_->stop(SIGTERM);
  if (status == 0) return {};
  return kChildFailed(fmt::format("The gateway exited with status {}:\n{}", status, child_->log()));
}

void TestBed::clean_up() {
  if (child_ && child_->running()) child_->stop(SIGKILL);
  // After a signal, other threads may still be adding files.
  constexpr int kMostTries = 100;
  std::error_code error;
  for (int tries = 0; tries < kMostTries && fs::exists(folder_, error); ++tries) {
    fs::remove_all(folder_, error);
  }
}

}  // namespace smgate::tools
