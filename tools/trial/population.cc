#include "tools/trial/population.h"

#include "envelope/header.h"
#include "tools/io/progress.h"

namespace smgate::tools {
namespace {

/// The tenant's part of `total`, which the tenants share as evenly as they can.
size_t share_of(size_t total, size_t tenant, const LoadOptions& options) {
  return (total + tenant) / options.tenants;
}

std::vector<sdk::Identity> make_identities(const engine::Engine& engine, const std::string& tenant,
                                           const std::string& prefix, size_t count) {
  std::vector<engine::KeyPair> keys(2 * count);
  engine.generate_keys(keys);
  std::vector<sdk::Identity> identities;
  identities.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    identities.push_back({tenant,
                          {prefix + std::to_string(i), "main"},
                          keys[2 * i],
                          keys[2 * i + 1],
                          envelope::ReceiptKey::random()});
  }
  return identities;
}

v1::UserSpec registration_of(const sdk::Identity& identity, bool held) {
  v1::UserSpec spec = identity.registration();
  if (held) {
    v1::DeviceSpec& device = *spec.mutable_devices(0);
    device.set_custody(v1::CUSTODY_GATEWAY);
    device.clear_signing_key();
    device.clear_encryption_key();
  }
  return spec;
}

/// Adds to the last tenant. With gateway custody, the first half send and the rest receive.
Status add_users(const sdk::Directory& directory, std::span<const sdk::Identity> identities,
                 bool gateway_custody, Population& population) {
  const auto is_held = [&](size_t i) { return gateway_custody && i >= identities.size() / 2; };
  std::vector<v1::UserSpec> specs(identities.size());
  for (size_t i = 0; i < specs.size(); ++i) specs[i] = registration_of(identities[i], is_held(i));
  const std::vector<Result<v1::User>> results = directory.put_users(specs);

  LoadTenant& tenant = population.tenants.back();
  for (size_t i = 0; i < results.size(); ++i) {
    SMGATE_TRY(results[i]);
    const size_t user = population.users.size();
    if (!is_held(i)) tenant.senders.push_back(user);
    if (is_held(i) == gateway_custody) tenant.recipients.push_back(user);
    tenant.users_by_id.emplace(results[i]->id(), user);

    const v1::Device& device = results[i]->devices(0);
    const auto& key = device.encryption_keys(0);
    population.users.push_back(
        {population.tenants.size() - 1,
         is_held(i),
         identities[i],
         {envelope::make_address(results[i]->id(), device.name()), key.version(),
          engine::PublicKey::from(key.key()).value_or(engine::PublicKey{})}});
  }
  return {};
}

Status add_bystanders(const sdk::Directory& directory, std::span<const sdk::Identity> identities) {
  std::vector<v1::UserSpec> specs(identities.size());
  std::ranges::transform(identities, specs.begin(), &sdk::Identity::registration);
  for (const Result<v1::User>& result : directory.put_users(specs)) SMGATE_TRY(result);
  return {};
}

/// Deals the last tenant's users out in turn, so that every group has a sender.
Status add_groups(const sdk::Directory& directory, size_t size, Population& population) {
  LoadTenant& tenant = population.tenants.back();
  const size_t users = tenant.users_by_id.size();
  const size_t count = users / size;
  for (size_t i = 0; i < count; ++i) {
    LoadGroup& group = tenant.groups.emplace_back(LoadGroup{"group-" + std::to_string(i)});
    sdk::Directory::Names names;
    for (size_t place = i; names.size() < size; place += count) {
      const size_t user = group.members.emplace_back(population.users.size() - users + place);
      names.push_back(population.users[user].identity.address.user);
    }
    SMGATE_TRY(directory.put_group(group.id, names));
  }
  return {};
}

}  // namespace

Result<Population> populate(const engine::Engine& engine, const TestBed& bed,
                            const LoadOptions& options) {
  Population population;
  Progress progress("Adding tenants", options.tenants);
  for (size_t tenant = 0; tenant < options.tenants; ++tenant) {
    SMGATE_ASSIGN(const v1::Credential backend, bed.add_tenant("load-" + std::to_string(tenant)));
    population.tenants.push_back({backend});
    const sdk::Directory directory(sdk::Connection(backend, kTrialConnection));
    const auto share = [&](const std::string& prefix, size_t total) {
      return make_identities(engine, backend.tenant(), prefix, share_of(total, tenant, options));
    };
    SMGATE_TRY(add_users(directory, share("user-", options.users), options.held(), population));
    SMGATE_TRY(add_bystanders(directory, share("bystander-", options.enrolled - options.users)));
    if (options.group_size > 0) SMGATE_TRY(add_groups(directory, options.group_size, population));
    progress.update(tenant + 1);
  }
  return population;
}

}  // namespace smgate::tools
