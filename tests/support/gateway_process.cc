#include "tests/support/gateway_process.h"

#include <csignal>
#include <iostream>

#include "sdk/cpp/credential.h"
#include "tests/support/results.h"

namespace smgate::test {

std::filesystem::path smgate_program() { return SMGATE_PROGRAM; }

GatewayProcess::GatewayProcess(std::string config) : child_(smgate_program(), scratch_.path()) {
  restart(std::move(config));
}

GatewayProcess::~GatewayProcess() {
  if (child_.running()) {
    EXPECT_EQ(terminate(), 0) << "the gateway's exit status";
  }
  if (::testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
    std::cerr << "The gateway's log:\n" << log();
  }
}

void GatewayProcess::kill() { child_.stop(SIGKILL); }

int GatewayProcess::terminate() { return child_.stop(SIGTERM); }

void GatewayProcess::restart() { must(child_.start(config_)); }

void GatewayProcess::restart(std::string config) {
  config_ = std::move(config);
  restart();
}

v1::Contact GatewayProcess::contact() const {
  v1::Contact contact = operator_credential().contact();
  contact.clear_addresses();
  contact.add_addresses(address());
  return contact;
}

void GatewayProcess::add_tenant(const std::string& name, bool gateway_custody) const {
  v1::Tenant tenant;
  tenant.set_name(name);
  tenant.set_gateway_custody(gateway_custody);
  must(admin().create_tenant(tenant));
}

v1::Credential GatewayProcess::add_backend(const std::string& tenant,
                                           const sdk::TokenOptions& options) const {
  return must(admin().create_token(tenant, options)).credential();
}

v1::Invitation GatewayProcess::invite(const std::string& tenant, const sdk::Address& device) const {
  return must(admin().directory(tenant).add_invited_device(device));
}

sdk::Device GatewayProcess::enrol(const std::string& tenant, const sdk::Address& device,
                                  const sdk::DeviceOptions& options) const {
  return must(
      sdk::Device::enrol(folder_of(tenant, device), sdk::to_text(invite(tenant, device)), options));
}

v1::User GatewayProcess::add_held_device(const std::string& tenant,
                                         const sdk::Address& device) const {
  return must(admin().directory(tenant).add_held_device(device));
}

std::filesystem::path GatewayProcess::folder_of(const std::string& tenant,
                                                const sdk::Address& device) const {
  const size_t hash = std::hash<std::string>()(tenant + '\n' + device.user + '\n' + device.device);
  return scratch_.path() / ("device-" + std::to_string(hash));
}

}  // namespace smgate::test
