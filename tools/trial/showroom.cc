#include "tools/trial/showroom.h"

#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <random>

#include "base/encoding.h"
#include "base/sleep.h"
#include "sdk/cpp/backend.h"
#include "sdk/cpp/credential.h"
#include "sdk/cpp/device.h"
#include "smgate/v1/access.pb.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

using namespace std::chrono;

/// A tenant whose traffic swells and ebbs around `rate` messages a second.
struct Business {
  const char* name;
  size_t users;
  double rate;
  seconds period;
};
constexpr std::array kBusinesses{Business{"initech", 120, 150, seconds(90)},
                                 Business{"东海银行", 40, 60, seconds(140)},
                                 Business{"umbrella", 12, 15, seconds(47)}};
constexpr milliseconds kBetweenBursts{50};
constexpr size_t kTeamSize = 6;

/// A device that seals its own mail and a bot that has the gateway do so, writing to users in
/// gateway custody, singly and as a group. The last user reads only now and then.
class Office {
 public:
  static Result<std::unique_ptr<Office>> open(const TestBed& bed, const Business& business) {
    SMGATE_ASSIGN(const v1::Credential credential, bed.add_tenant(business.name));
    const sdk::Backend backend(credential, kTrialConnection);
    std::vector<v1::UserSpec> users(business.users);
    std::vector<sdk::Address> staff;
    std::vector<std::string> team{"ceo"};
    for (v1::UserSpec& user : users) {
      user.set_id(fmt::format("staff-{:03}", staff.size()));
      v1::DeviceSpec& device = *user.add_devices();
      device.set_name("desk");
      device.set_custody(v1::CUSTODY_GATEWAY);
      staff.push_back({user.id(), device.name()});
      if (team.size() < kTeamSize) team.push_back(user.id());
    }
    for (const Result<v1::User>& user : backend.directory().put_users(users)) SMGATE_TRY(user);
    SMGATE_ASSIGN(const auto invitation, backend.directory().add_invited_device({"ceo", "phone"}));
    SMGATE_ASSIGN(sdk::Device phone,
                  sdk::Device::enrol(bed.folder() / business.name, sdk::to_text(invitation),
                                     {kTrialConnection}));
    SMGATE_TRY(backend.directory().put_group("team", team));
    return std::make_unique<Office>(business, backend, std::move(phone), std::move(staff));
  }

  Office(const Business& business, sdk::Backend backend, sdk::Device phone,
         std::vector<sdk::Address> staff)
      : business_(business),
        backend_(std::move(backend)),
        phone_(std::move(phone)),
        staff_(std::move(staff)),
        writer_([this](const std::stop_token& stop) { write(stop); }),
        reader_([this](const std::stop_token& stop) {
          read({staff_.begin(), staff_.end() - 1}, {.stop = stop}, seconds(1));
        }),
        latecomer_([this](const std::stop_token& stop) {
          read({staff_.back()}, {.caught_up = true, .stop = stop}, seconds(30));
        }) {}

 private:
  // Neither of these minds a failure: the visitor is welcome to revoke, suspend and limit.

  void read(const std::vector<sdk::Address>& mailboxes, const sdk::Until& until,
            milliseconds pause) const {
    const auto take = [](const auto& /*mail*/) { return Status(); };
    do {
      static_cast<void>(backend_.receive(mailboxes, {take, take, take, take}, until));
    } while (sleep_for(until.stop, pause));
  }

  void write(const std::stop_token& stop) {
    const auto start = steady_clock::now();
    for (bool from_phone = false; sleep_for(stop, kBetweenBursts); from_phone = !from_phone) {
      const double turns = duration<double>(steady_clock::now() - start) / business_.period;
      const double rate = business_.rate * (1 + 0.7 * std::sin(2 * std::numbers::pi * turns));
      std::vector<sdk::Outgoing> burst(std::poisson_distribution<size_t>(
          rate * duration<double>(kBetweenBursts).count())(random_));
      for (sdk::Outgoing& message : burst) message = compose(from_phone);
      if (burst.empty()) continue;
      from_phone ? phone_.send(burst) : backend_.send(staff_.front(), burst);
    }
  }

  /// Mostly chat, with a photo now and then, and the odd mistake.
  sdk::Outgoing compose(bool from_phone) {
    const auto one_in = [this](size_t count) { return random_() % count == 0; };
    const size_t size = one_in(200) ? 200'000 : one_in(12) ? 4000 : 200;
    sdk::Outgoing message{.body = random_bytes(1 + random_() % (2 * size))};
    if (from_phone && one_in(10)) {
      message.group = "team";
    } else {
      message.to = !from_phone && one_in(300) ? "nobody" : staff_[random_() % staff_.size()].user;
    }
    message.want_receipt = !from_phone && one_in(4);
    return message;
  }

  const Business business_;
  const sdk::Backend backend_;
  sdk::Device phone_;
  const std::vector<sdk::Address> staff_;
  std::mt19937_64 random_{random_u64()};
  std::jthread writer_;
  std::jthread reader_;
  std::jthread latecomer_;
};

}  // namespace

Status keep_showing(TestBed& bed, Report& report, bool json) {
  std::vector<std::unique_ptr<Office>> offices;
  for (const Business& business : kBusinesses) {
    SMGATE_ASSIGN(offices.emplace_back(), Office::open(bed, business));
  }
  v1::CreateAccountRequest account;
  account.set_name("demo");
  account.set_password(to_hex(random_bytes(8)));
  for (const auto role : {v1::ADMIN_ROLE_SYSTEM, v1::ADMIN_ROLE_SECURITY, v1::ADMIN_ROLE_AUDIT}) {
    account.add_roles(role);
  }
  SMGATE_TRY(bed.admin().call<v1::CreateAccountResponse>(account));

  const std::string url = "https://" + bed.own_gateway().admin_address() + "/";
  const std::string data = bed.own_gateway().data_dir();
  report.add_field("console", url);
  report.add_field("name", account.name());
  report.add_field("password", account.password());
  report.add_field("data", data);
  SMGATE_TRY(report.publish(json));
  if (!json) {
    SMGATE_TRY(
        print("\nThe gateway stays up, under traffic, until Ctrl-C, which removes it all.\n"));
    SMGATE_TRY(print_table({{"Console", url + " (its certificate is its own, so browsers warn)"},
                            {"Name", account.name()},
                            {"Password", account.password()},
                            {"Commands", "take --data " + data}}));
  }
  return bed.outlast_gateway();
}

}  // namespace smgate::tools
