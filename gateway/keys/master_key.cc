#include "gateway/keys/master_key.h"

#include <cstdlib>

#include "base/encoding.h"
#include "base/file.h"
#include "base/reasons.h"
#include "gateway/keys/token_key.h"

namespace smgate::gateway {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCredentialScheme = "credential:";
constexpr std::string_view kTokenScheme = "pkcs11:";
constexpr std::string_view kWrappingPlace = "smgate/master/wrap";

/// A key whose bytes this process has.
class PlainMasterKey final : public MasterKey {
 public:
  PlainMasterKey(const engine::Engine& engine, const DataKey& key)
      : engine_(engine),
        name_(to_hex(derive_key(engine, key, "smgate/master/name").expose().first(6))),
        sealer_(engine, kDeployment, key) {}

  std::string name() const override { return name_; }

  Result<Bytes> wrap(const DataKey& key) const override {
    Sealer::Job job{&sealer_, kWrappingPlace, key.expose()};
    Sealer::seal(engine_, {&job, 1});
    return std::move(job.output);
  }

  Result<DataKey> unwrap(ByteView wrapped) const override {
    Sealer::Job job{&sealer_, kWrappingPlace, wrapped};
    Sealer::open(engine_, {&job, 1});
    const std::optional<DataKey> key = DataKey::from(job.output);
    wipe(job.output);
    if (job.ok && key) return *key;
    return reason::kWrongMasterKey("It was wrapped by another key, or is damaged.");
  }

 private:
  engine::Engine engine_;
  std::string name_;
  Sealer sealer_;
};

Result<fs::path> credential_file(const std::string& name) {
  if (name.empty() || name.find('/') != std::string::npos) {
    return reason::kWrongMasterKey("credential: must be followed by a credential's name.");
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the environment is set before there are threads.
  if (const char* folder = std::getenv("CREDENTIALS_DIRECTORY")) return fs::path(folder) / name;
  return reason::kWrongMasterKey(
      "The credential " + name +
      " is missing: systemd has passed none to this process. Give the unit LoadCredential= or "
      "LoadCredentialEncrypted=; outside it, name the key with --master-key.");
}

}  // namespace

Result<std::unique_ptr<MasterKey>> MasterKey::open(const engine::Engine& engine,
                                                   const std::string& source) {
  if (source.starts_with(kTokenScheme)) return open_token_key(source);
  if (is_missing_key_file(source)) {
    return reason::kWrongMasterKey("The master key " + source +
                                   " is missing. Put it back from where you keep its copy.");
  }
  SMGATE_ASSIGN(Bytes text, read_secret(source));
  Bytes bytes = from_hex(text).value_or(Bytes());
  const std::optional<DataKey> key = DataKey::from(bytes);
  wipe(text);
  wipe(bytes);
  if (key) return std::make_unique<PlainMasterKey>(engine, *key);
  return reason::kWrongMasterKey(source + " is not a master key, which is 64 hex digits.");
}

Status MasterKey::create(const std::string& source) {
  if (source.starts_with(kTokenScheme)) return create_token_key(source);
  if (!key_file_of(source)) {
    return reason::kBadRequest(
        "A credential is made from a key file: create that, and give it "
        "to systemd with LoadCredential= or systemd-creds.");
  }
  std::string text = to_hex(DataKey::random().expose());
  Status written = write_private_file(source, text, IfExists::kFail);
  wipe(text);
  return written;
}

std::optional<fs::path> key_file_of(const std::string& source) {
  if (source.starts_with(kCredentialScheme) || source.starts_with(kTokenScheme)) return {};
  return source;
}

bool is_missing_key_file(const std::string& source) {
  const std::optional<fs::path> file = key_file_of(source);
  std::error_code error;
  return file && !fs::exists(*file, error) && !error;
}

Result<Bytes> read_secret(const std::string& source) {
  fs::path file = source;
  if (source.starts_with(kCredentialScheme)) {
    SMGATE_ASSIGN(file, credential_file(source.substr(kCredentialScheme.size())));
  }
  return read_trimmed_file(file);
}

}  // namespace smgate::gateway
