// The command line's spellings and help. What the commands do is behind commands.h.

#include <absl/synchronization/mutex.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>

#include "base/release.h"
#include "tools/cli/account_command_line.h"
#include "tools/cli/admin_command_line.h"
#include "tools/cli/commands.h"
#include "tools/cli/completion.h"
#include "tools/cli/crypto_command_line.h"
#include "tools/cli/host_command_line.h"
#include "tools/cli/tune_command_line.h"
#include "tools/io/output.h"
#include "tools/process/core_dumps.h"
#include "tools/trial/demo.h"
#include "tools/trial/load.h"

namespace smgate::tools {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "smgate " + std::string(kRelease));
    app_.footer("Example:\n  smgate demo\n\n`smgate COMMAND --help` tells more about each.");
    app_.get_formatter()->column_width(32);
    add_serve();
    add_demo();
    add_load();
    admin_.add_to(app_, std::bind_front(&CommandLine::add, this));
    tune_.add_to(app_, std::bind_front(&CommandLine::add, this));
    account_.add_to(app_, std::bind_front(&CommandLine::add, this));
    host_.add_to(app_, std::bind_front(&CommandLine::add, this));
    add_enrol();
    add_trust();
    add_rotate();
    add_send();
    add_recv();
    crypto_.add_to(app_, std::bind_front(&CommandLine::add, this));
    add_sm3();
  }

  int run(int argc, char** argv) {
    if (argc > 2 && argv[1] == kCompleteCommand) {
      std::cout << complete(app_, {argv + 2, argv + argc});
      return 0;
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help_or_version) {
      return app_.exit(help_or_version);
    } catch (const CLI::ParseError& error) {
      tell("smgate: " + std::string(error.what()) + "\nSee `" + path_of(chosen()) + " --help`.");
      return kBadUsage;
    }
    const auto action = actions_.find(chosen());
    if (action == actions_.end()) {
      std::cerr << app_.help();
      return kBadUsage;
    }
    // gRPC would log each failed handshake, which the client commands report in their own words.
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
    if (chosen()->get_name() != "serve") setenv("GRPC_VERBOSITY", "NONE", 0);
    const Status status = action->second();
    if (status) return 0;
    complain(status.error());
    return kFailed;
  }

 private:
  using Action = std::function<Status()>;

  const CLI::App* chosen() const {
    const CLI::App* command = &app_;
    while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
    return command;
  }

  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& summary,
                const std::string& example, Action action = {}) {
    parent.require_subcommand(0, 1);
    CLI::App& command = *parent.add_subcommand(name, summary);
    command.require_subcommand(0, 0)->footer("Example:\n  " + example);
    if (action) actions_[&command] = std::move(action);
    return command;
  }

  void add_serve() {
    CLI::App& serve =
        add(app_, "serve", "Run a gateway until SIGTERM or Ctrl-C",
            "smgate serve --data /var/lib/smgate --listen 0.0.0.0:7443", [this] {
              return check_ ? check_start({serve_, check_key_, json_}) : gateway::serve(serve_);
            });
    const auto setting = [&](const char* name, auto& target, const char* help, const char* type) {
      serve
          .add_option_function<std::string>(
              name, [&target](const std::string& value) { target = value; }, help)
          ->type_name(type);
    };
    setting("--config", serve_.config, "A TOML file of settings", "FILE");
    setting("--data", serve_.data, "Where to keep everything (./smgate-data)", "DIR");
    setting("--listen", serve_.listen, "For devices and backends; port 0 is any", "HOST:PORT");
    setting("--admin-listen", serve_.admin_listen, "For the console and the operator", "HOST:PORT");
    CLI::Option* check =
        serve.add_flag("--check", check_, "Only check the settings, key and store; change nothing");
    serve.add_option("--master-key", check_key_, "For that, in place of the configured key")
        ->type_name("PATH")
        ->needs(check);
    serve.add_flag("--json", json_, "Report that as JSON")->needs(check);
  }

  static void add_trial_options(CLI::App& command, TrialOptions& options) {
    add_json(command, options.json);
    command
        .add_option("--gateway", options.gateway,
                    "Use a running gateway: its data folder or its operator.json")
        ->type_name("PATH");
  }

  void add_demo() {
    CLI::App& demo = add(app_, "demo", "Send mail through a gateway of its own, and check it all",
                         "smgate demo README.md photo.jpg", [this] { return tools::demo(demo_); });
    add_trial_options(demo, demo_);
    demo.add_flag("--keep", demo_.keep, "Then stay up under traffic, and print a console login")
        ->excludes("--gateway");
    demo.add_option("FILE", demo_.files, "What to send (chat and some binary)")->type_name("");
  }

  void add_load() {
    CLI::App& load = add(app_, "load", "Measure a gateway under load, checking every message",
                         "smgate load --custody gateway --messages 100000",
                         [this] { return tools::load(load_); });
    add_trial_options(load, load_);
    const auto number = [&](const char* name, size_t& target, const char* help, int64_t least,
                            int64_t most) {
      return load.add_option(name, target, help)
          ->check(between(least, most))
          ->type_name("N")
          ->capture_default_str();
    };
    add_custody(load, load_.custody, "Who holds the recipients' keys");
    number("--tenants", load_.tenants, "Tenants", 1, 1'000);
    number("--users", load_.users, "Users in all; each tenant gets at least two", 1, 1'000'000);
    number("--enrolled", load_.enrolled, "Users to enrol, of whom --users take part", 1, 10'000'000)
        ->default_str("");
    number("--group-size", load_.group_size, "Send to groups of so many, not to users", 2, 5'000)
        ->default_str("");
    number("--size", load_.size, "The size of each message", 0, 64 << 20)->type_name("BYTES");
    CLI::Option* messages = number("--messages", load_.messages,
                                   "Messages in all (200000, or 256 MiB of them)", 1, 100'000'000)
                                ->default_str("");
    CLI::Option* rate =
        number("--rate", load_.rate, "Messages a second; 0 is as fast as they go", 0, 10'000'000);
    CLI::Option* devices =
        load.add_flag("--stream-per-device", load_.stream_per_device,
                      "Connect each device, in place of one backend for each tenant");
    CLI::Option* backlog = load.add_flag("--backlog", load_.backlog,
                                         "Read nothing until every message has been accepted");
    number("--seconds", load_.seconds, "Go on for so long, sealing and comparing meanwhile", 1,
           3600)
        ->default_str("")
        ->excludes(messages, rate, devices, backlog);
  }

  void add_enrol() {
    CLI::App& join = add(app_, "enrol", "Make a device's keys, and enrol them with an invitation",
                         "smgate user add acme alice | smgate enrol alice",
                         [this] { return enrol(party_, invitation_); });
    join.alias("enroll");
    positional(join, "FOLDER", party_.as, "A new folder for the device");
    join.add_option("INVITATION", invitation_, "smgate-invite:... (read from stdin)")
        ->type_name("");
    add_json(join, party_.json);
  }

  void add_folder(CLI::App& command) {
    command.add_option("--as", party_.as, "The device's folder")->required()->type_name("FOLDER");
    add_json(command, party_.json);
  }

  void add_trust() {
    CLI::App& command =
        add(app_, "trust", "Accept a change in a user's devices, or in the archives",
            "smgate trust --as alice bob", [this] { return trust(party_, trust_); });
    add_folder(command);
    command.add_flag("--yes", trust_.yes, "Accept without asking");
    CLI::Option* user =
        command.add_option("USER", trust_.user, "Whose devices to accept")->type_name("");
    CLI::Option* group = command.add_option("--group", trust_.group, "Accept those of each member")
                             ->type_name("GROUP")
                             ->excludes(user);
    command.add_flag("--archives", trust_.archives, "Accept the tenant's archives")
        ->excludes(user, group);
    command.callback([this] {
      if (trust_.user.empty() && trust_.group.empty() && !trust_.archives) {
        throw CLI::RequiredError("USER, --group or --archives");
      }
    });
  }

  void add_rotate() {
    add_folder(add(app_, "rotate", "Replace a device's keys", "smgate rotate --as alice",
                   [this] { return rotate(party_); }));
  }

  void add_party(CLI::App& command) {
    command.add_option("--as", party_.as, "A device's folder; with --credential, a user")
        ->required()
        ->type_name("WHO");
    CLI::Option* credential = command.add_option(
        "--credential", party_.credential, "A backend's, to act for a user in gateway custody");
    credential->type_name("FILE");
    command.add_option("--device", party_.device, "That user's device (main)")
        ->needs(credential)
        ->type_name("NAME");
    command.add_flag("--trust-directory", party_.trust_directory,
                     "Accept any change in users' devices");
    add_json(command, party_.json);
  }

  void add_send() {
    CLI::App& command = add(app_, "send", "Send text, files or stdin to a user or a group",
                            "smgate send --as alice --to bob --receipt 'Lunch at noon?'",
                            [this] { return send(party_, send_); });
    add_party(command);
    CLI::Option* to = command.add_option("--to", send_.to, "The addressee")->type_name("USER");
    CLI::Option* group = command.add_option("--group", send_.group, "In place of --to")
                             ->type_name("GROUP")
                             ->excludes(to);
    command.callback([to, group] {
      if (to->empty() && group->empty()) throw CLI::RequiredError("--to or --group");
    });
    command.add_option("TEXT", send_.words, "The message (read from stdin)")->type_name("");
    command.add_option("--file", send_.files, "Send each as a message")->type_name("FILE");
    command.add_option("--attach", send_.attachments, "Upload it, up to 2 GiB, with the message")
        ->allow_extra_args(false)
        ->type_name("FILE")
        ->excludes("--file");
    command.add_flag("--receipt", send_.receipt, "Ask for a receipt, which `recv` will show");
    command
        .add_flag("--transient", send_.transient, "Store nothing: for those who are receiving now")
        ->excludes("--attach", "--receipt");
    command.add_option("--direct", send_.direct, "Encrypt with SM2 alone, to this one device")
        ->type_name("DEVICE")
        ->excludes(group);
    command.add_option("--id", send_.id, "A name that the gateway accepts once in 24 hours")
        ->type_name("NAME");
  }

  void add_recv() {
    CLI::App& command = add(app_, "recv", "Show messages, receipts and notices as they come",
                            "smgate recv --as bob", [this] { return recv(party_, recv_); });
    add_party(command);
    command
        .add_flag("--archive", party_.archive, "Act as an archive, and open other people's mail")
        ->excludes("--credential");
    command.add_flag("--once", recv_.once, "Stop when nothing more is waiting");
    command.add_option("--count", recv_.count, "Stop after this many, and fail with fewer")
        ->check(between(1, INT32_MAX))
        ->type_name("N");
    command.add_option("--timeout", recv_.timeout_seconds, "Stop after this long")
        ->check(between(1, INT32_MAX))
        ->type_name("SECONDS");
    command.add_option("--out", recv_.out, "Where files and binary go (./received)")
        ->type_name("DIR");
    command.add_flag("--raw", recv_.raw, "Write the messages' bytes to stdout, and nothing else")
        ->excludes("--json", "--out");
  }

  void add_sm3() {
    add(app_, "sm3", "Print SM3 digests, as sha256sum does", "smgate sm3 *.iso",
        [this] { return sm3(hashed_); })
        .add_option("FILE", hashed_, "What to hash; - or nothing is stdin")
        ->type_name("");
  }

  CLI::App app_{"smgate relays and stores messages encrypted with SM2, SM3 and SM4.", "smgate"};
  std::map<const CLI::App*, Action> actions_;

  gateway::ServeOptions serve_;
  bool check_ = false;
  std::string check_key_;
  bool json_ = false;
  HostCommandLine host_;
  DemoOptions demo_;
  LoadOptions load_;
  AdminCommandLine admin_;
  AccountCommandLine account_;
  CryptoCommandLine crypto_;
  TuneCommandLine tune_;
  PartyArguments party_;
  std::string invitation_;
  TrustArguments trust_;
  SendArguments send_;
  RecvArguments recv_;
  std::vector<std::string> hashed_{"-"};
};

}  // namespace
}  // namespace smgate::tools

int main(int argc, char** argv) {
  smgate::tools::forbid_core_dumps();
  // A closed pipe becomes an error to report, after acknowledging and cleaning up.
  std::signal(SIGPIPE, SIG_IGN);
  // Debian builds Abseil with its debugging aid on, which puts a graph search under one global lock
  // into each of gRPC's nested locks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  try {
    return smgate::tools::CommandLine().run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "smgate: " << error.what() << '\n';
    return smgate::tools::kFailed;
  }
}
