#include "gateway/tuning/scratch_mail.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "base/random.h"
#include "base/reasons.h"
#include "envelope/errors.h"
#include "envelope/header.h"
#include "envelope/seal.h"

namespace smgate::gateway::tune {
namespace {

constexpr int kMostSizes = 32;
constexpr double kGreatestFanOut = 1000;
constexpr uint32_t kUsualBytes = 1024;
constexpr double kFootprintOfADevice = 512;

// The made-up messages end with the one that reaches any of these.
constexpr size_t kMostMessages = 1024;
constexpr size_t kMostBodyBytes = 64 * kMiB;
constexpr size_t kMostCapsules = 16'384;

constexpr size_t kSenders = 16;
constexpr std::string_view kDeviceName = "main";

struct Shape {
  size_t bytes = 0;
  size_t devices = 0;
  size_t held = 0;  ///< Of the devices.
  bool is_draft = false;

  std::string addressee() const {
    return "to-" + std::to_string(devices) + "-" + std::to_string(held);
  }
};

/// The multiples of an irrational number cover [0, 1) more evenly than chance would, and so does
/// every k-th of them. Each tenant's few messages therefore follow the mix.
double spread(size_t n, double irrational) {
  return std::fmod(0.5 + static_cast<double>(n) * irrational, 1);
}

Shape shape_of(const v1::TrafficMix& mix, size_t n) {
  Shape shape;
  double below = spread(n, std::numbers::phi);
  for (const v1::TrafficMix::Size& size : mix.sizes()) {
    if (size.share() > 0) shape.bytes = size.bytes();
    below -= size.share();
    if (below < 0) break;
  }
  const double custody = mix.gateway_custody_share();
  shape.devices = static_cast<size_t>(mix.fan_out() + spread(n, std::numbers::sqrt2));
  shape.held = static_cast<size_t>(static_cast<double>(shape.devices) * custody +
                                   spread(n, std::numbers::sqrt3));
  shape.is_draft = spread(n, std::numbers::e) < custody;
  return shape;
}

/// Fills one tenant.
class Author {
 public:
  Author(const Services& services, std::string tenant)
      : services_(services), engine_(services.context.engine), tenant_(std::move(tenant)) {
    engine_.generate_keys(keys_);
  }

  Result<ScratchTenant> make(const std::vector<Shape>& shapes, const Permit& permit) {
    SMGATE_ASSIGN(Caller backend, create_tenant());
    SMGATE_TRY(create_users(backend, shapes));
    ScratchTenant made{std::move(backend)};
    for (const Shape& shape : shapes) {
      SMGATE_TRY(permit());
      const size_t sender = made.messages.size() % kSenders;
      SMGATE_ASSIGN(v1::Submission submission,
                    shape.is_draft ? draft(shape, sender) : seal(shape, sender));
      const size_t wire_bytes = submission.ByteSizeLong();
      made.messages.push_back({std::move(submission), wire_bytes, shape.bytes, shape.devices});
    }
    return made;
  }

 private:
  static v1::Address address_of(size_t sender, bool held) {
    return envelope::make_address((held ? "bot-" : "from-") + std::to_string(sender), kDeviceName);
  }

  Result<Caller> create_tenant() const {
    v1::CreateTenantRequest tenant;
    tenant.mutable_tenant()->set_name(tenant_);
    tenant.mutable_tenant()->set_gateway_custody(true);
    SMGATE_TRY(services_.administration.create_tenant(tenant));
    v1::CreateTokenRequest token;
    token.set_tenant(tenant_);
    for (const v1::Scope scope : {v1::SCOPE_DIRECTORY, v1::SCOPE_SUBMIT, v1::SCOPE_READ}) {
      token.add_scopes(scope);
    }
    SMGATE_ASSIGN(const auto made, services_.administration.create_token(token));
    return services_.access.authenticate(made.credential().token());
  }

  /// With no `key`, in gateway custody. Nobody opens a device's own mail, so they share one to
  /// encrypt for.
  void add_device(v1::UserSpec& user, std::string name, const engine::KeyPair* key) const {
    v1::DeviceSpec& device = *user.add_devices();
    device.set_name(std::move(name));
    if (key == nullptr) return device.set_custody(v1::CUSTODY_GATEWAY);
    device.set_signing_key(key->public_key.copy());
    device.set_encryption_key(keys_.back().public_key.copy());
  }

  Status create_users(const Caller& backend, const std::vector<Shape>& shapes) {
    v1::PutUsersRequest request;
    for (size_t sender = 0; sender < kSenders; ++sender) {
      for (const bool held : {false, true}) {
        v1::UserSpec& user = *request.add_users();
        user.set_id(address_of(sender, held).user());
        add_device(user, std::string(kDeviceName), held ? nullptr : &keys_[sender]);
      }
    }
    for (const Shape& shape : shapes) {
      if (!recipients_.try_emplace(shape.addressee()).second) continue;
      v1::UserSpec& user = *request.add_users();
      user.set_id(shape.addressee());
      for (size_t i = 0; i < shape.devices; ++i) {
        add_device(user, std::to_string(i), i < shape.held ? nullptr : &keys_.front());
      }
    }

    SMGATE_ASSIGN(const auto response, services_.registrar.put_users(backend, request));
    for (const v1::UserResult& result : response.results()) {
      if (result.has_error()) return envelope::from_proto(result.error());
      const v1::User& user = result.user();
      for (const v1::Device& device : user.devices()) {
        const v1::VersionedKey& key = device.encryption_keys(0);
        recipients_[user.id()].push_back({envelope::make_address(user.id(), device.name()),
                                          key.version(), engine::PublicKey::prefix_of(key.key())});
      }
    }
    return {};
  }

  static Result<v1::Submission> draft(const Shape& shape, size_t sender) {
    v1::Submission submission;
    v1::Draft& draft = *submission.mutable_draft();
    *draft.mutable_sender() = address_of(sender, /*held=*/true);
    draft.set_user(shape.addressee());
    draft.set_message_id(random_bytes(envelope::MessageId::kSize));
    draft.set_plaintext(Bytes(shape.bytes, 'x'));
    return submission;
  }

  Result<v1::Submission> seal(const Shape& shape, size_t sender) const {
    const Bytes text(shape.bytes, 'x');
    const Time now = services_.context.now();
    envelope::SealJob job{.message = text,
                          .signing_key = &keys_[sender],
                          .receipt_key = &receipt_key_,
                          .recipients = recipients_.at(shape.addressee())};
    job.header.set_tenant(tenant_);
    *job.header.mutable_sender() = address_of(sender, /*held=*/false);
    job.header.set_signing_key_version(1);
    job.header.set_user(shape.addressee());
    job.header.set_message_id(random_bytes(envelope::MessageId::kSize));
    job.header.set_sent_at_ms(to_unix_ms(now));
    job.header.set_expires_at_ms(to_unix_ms(now + std::chrono::days(1)));
    envelope::seal(engine_, {&job, 1});
    SMGATE_TRY(job.status);
    v1::Submission submission;
    *submission.mutable_envelope() = std::move(job.envelope);
    return submission;
  }

  const Services& services_;
  const engine::Engine& engine_;
  const std::string tenant_;
  const envelope::ReceiptKey receipt_key_ = envelope::ReceiptKey::random();
  std::array<engine::KeyPair, kSenders + 1> keys_;  ///< The senders', and one to encrypt for.
  std::map<std::string, std::vector<envelope::Recipient>> recipients_;
};

bool is_between(double value, double low, double high) { return value >= low && value <= high; }

}  // namespace

Status check_mix(const v1::TrafficMix& mix, uint64_t max_body_bytes) {
  if (mix.sizes_size() > kMostSizes) return reason::kBadRequest("A mix may have at most 32 sizes.");
  double shares = 0;
  for (const v1::TrafficMix::Size& size : mix.sizes()) {
    if (size.bytes() > max_body_bytes) {
      return reason::kBadRequest("The mix has messages of " + std::to_string(size.bytes()) +
                                 " bytes, and limits.max_body_bytes is " +
                                 std::to_string(max_body_bytes) + ".");
    }
    if (!is_between(size.share(), 0, 1e12)) {
      return reason::kBadRequest("A size's share must be a number, and not a negative one.");
    }
    shares += size.share();
  }
  if (!mix.sizes().empty() && shares == 0) {
    return reason::kBadRequest("At least one size of the mix must have a share.");
  }
  if (mix.fan_out() != 0 && !is_between(mix.fan_out(), 1, kGreatestFanOut)) {
    return reason::kBadRequest("The fan-out must be from 1 to 1,000 devices.");
  }
  if (!is_between(mix.gateway_custody_share(), 0, 1)) {
    return reason::kBadRequest("The share of gateway custody must be from 0 to 1.");
  }
  return {};
}

v1::TrafficMix completed(v1::TrafficMix mix, uint64_t max_body_bytes) {
  if (mix.sizes().empty()) {
    mix.add_sizes()->set_bytes(kUsualBytes);
    mix.mutable_sizes(0)->set_share(1);
  }
  double shares = 0;
  for (const v1::TrafficMix::Size& size : mix.sizes()) shares += size.share();
  for (v1::TrafficMix::Size& size : *mix.mutable_sizes()) {
    size.set_bytes(static_cast<uint32_t>(std::min<uint64_t>(size.bytes(), max_body_bytes)));
    size.set_share(size.share() / shares);
  }
  mix.set_fan_out(std::clamp(mix.fan_out(), 1.0, kGreatestFanOut));
  mix.set_gateway_custody_share(std::clamp(mix.gateway_custody_share(), 0.0, 1.0));
  return mix;
}

double mean_footprint(const v1::TrafficMix& mix) {
  double bytes = mix.fan_out() * kFootprintOfADevice;
  for (const v1::TrafficMix::Size& size : mix.sizes()) bytes += size.share() * size.bytes();
  return bytes;
}

Result<std::vector<ScratchTenant>> make_scratch_mail(const Services& services,
                                                     const v1::TrafficMix& mix, size_t tenants,
                                                     const Permit& permit) {
  std::vector<std::vector<Shape>> shapes(tenants);
  size_t bytes = 0;
  size_t capsules = 0;
  for (size_t n = 0; n < kMostMessages && bytes < kMostBodyBytes && capsules < kMostCapsules; ++n) {
    const Shape& shape = shapes[n % tenants].emplace_back(shape_of(mix, n));
    bytes += shape.bytes;
    capsules += shape.devices;
  }
  std::vector<ScratchTenant> made;
  for (size_t i = 0; i < tenants && !shapes[i].empty(); ++i) {
    SMGATE_ASSIGN(
        ScratchTenant tenant,
        Author(services, "auto-tune-scratch-" + std::to_string(i)).make(shapes[i], permit));
    made.push_back(std::move(tenant));
  }
  return made;
}

}  // namespace smgate::gateway::tune
