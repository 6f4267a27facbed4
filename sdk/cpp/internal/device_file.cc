#include "sdk/cpp/internal/device_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/shared_engine.h"
#include "sdk/cpp/internal/state.pb.h"

namespace smgate::sdk::internal {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kFormatVersion = 1;
constexpr std::string_view kFileName = "device";

/// A record that wipes its keys.
struct WipedRecord {
  DeviceRecord record;

  ~WipedRecord() {
    wipe(*record.mutable_signing_key());
    wipe(*record.mutable_encryption_key());
    wipe(*record.mutable_receipt_key());
    for (Bytes& key : *record.mutable_retired_encryption_keys()) wipe(key);
    wipe(*record.mutable_next_signing_key());
    wipe(*record.mutable_next_encryption_key());
  }
};

bool restore(const engine::Engine& engine, ByteView scalar, engine::KeyPair& pair) {
  pair.private_key = engine::PrivateKey::from(scalar).value_or(engine::PrivateKey{});
  engine::PublicKeyJob job{&pair.private_key};
  engine.derive_public_keys({&job, 1});
  pair.public_key = job.public_key;
  return job.outcome == engine::Outcome::kOk;
}

bool restore_keys(const engine::Engine& engine, const DeviceRecord& record, DeviceFile& file) {
  const auto receipt_key = envelope::ReceiptKey::from(record.receipt_key());
  if (!receipt_key) return false;
  file.identity.receipt_key = *receipt_key;
  for (const Bytes& scalar : record.retired_encryption_keys()) {
    const auto key = engine::PrivateKey::from(scalar);
    if (!key) return false;
    file.retired.push_back(*key);
  }
  file.retired_public_keys = record.retired_public_keys();
  if (file.retired_public_keys.size() != file.retired.size() * 2 * engine::PublicKey::kSize) {
    return false;
  }
  file.identity.key_version = static_cast<uint32_t>(file.retired.size()) + 1;
  if (!record.next_signing_key().empty()) {
    file.next = NextKeys{.endorsement = record.next_endorsement()};
    if (!restore(engine, record.next_signing_key(), file.next->signing) ||
        !restore(engine, record.next_encryption_key(), file.next->encryption)) {
      return false;
    }
  }
  return restore(engine, record.signing_key(), file.identity.signing) &&
         restore(engine, record.encryption_key(), file.identity.encryption);
}

}  // namespace

Status make_private_folder(const fs::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) != 0) {
    if (errno == EEXIST) return {};
    return cannot("make the folder", folder);
  }
  return sync_folder(folder / "..");
}

const engine::PrivateKey* DeviceFile::encryption_key(uint32_t version) const {
  if (version == identity.key_version) return &identity.encryption.private_key;
  if (next && version == identity.key_version + 1) return &next->encryption.private_key;
  return version >= 1 && version <= retired.size() ? &retired[version - 1] : nullptr;
}

Bytes DeviceFile::public_key_history() const {
  return retired_public_keys + identity.signing.public_key.copy() +
         identity.encryption.public_key.copy();
}

void DeviceFile::advance() {
  retired_public_keys = public_key_history();
  retired.push_back(identity.encryption.private_key);
  identity.signing = next->signing;
  identity.encryption = next->encryption;
  ++identity.key_version;
  next.reset();
}

bool DeviceFile::exists(const fs::path& folder) {
  struct stat info{};
  return stat((folder / kFileName).c_str(), &info) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

Result<DeviceFile> DeviceFile::read(const fs::path& folder) {
  if (!exists(folder)) {
    return kBadDeviceFolder("There is no device in " + folder.string() +
                            "; enrol one there first.");
  }
  SMGATE_ASSIGN(const engine::Engine engine, shared_engine());
  SMGATE_ASSIGN(Bytes bytes, read_file(folder / kFileName));
  WipedRecord wiped;
  DeviceRecord& record = wiped.record;
  const bool parsed = record.ParseFromString(bytes);
  wipe(bytes);
  if (parsed && record.format_version() > kFormatVersion) {
    return kBadDeviceFolder("The device in " + folder.string() + " has format " +
                            std::to_string(record.format_version()) + "; use a newer smgate.");
  }
  DeviceFile file{
      {record.tenant(), from_proto(record.address())}, record.contact(), record.invitation_code()};
  if (!parsed || !restore_keys(engine, record, file)) {
    return kBadDeviceFolder((folder / kFileName).string() +
                            " is damaged; restore it, or enrol a new device.");
  }
  return file;
}

Status DeviceFile::write(const fs::path& folder, IfExists if_exists) const {
  SMGATE_TRY(make_private_folder(folder));
  WipedRecord wiped;
  DeviceRecord& record = wiped.record;
  record.set_format_version(kFormatVersion);
  *record.mutable_contact() = contact;
  record.set_tenant(identity.tenant);
  *record.mutable_address() = to_proto(identity.address);
  record.set_signing_key(identity.signing.private_key.expose().copy());
  record.set_encryption_key(identity.encryption.private_key.expose().copy());
  record.set_receipt_key(identity.receipt_key.expose().copy());
  record.set_invitation_code(invitation_code);
  for (const engine::PrivateKey& key : retired)
    record.add_retired_encryption_keys(key.expose().copy());
  record.set_retired_public_keys(retired_public_keys);
  if (next) {
    record.set_next_signing_key(next->signing.private_key.expose().copy());
    record.set_next_encryption_key(next->encryption.private_key.expose().copy());
    record.set_next_endorsement(next->endorsement);
  }
  Bytes bytes = record.SerializeAsString();
  Status status = write_private_file(folder / kFileName, bytes, if_exists);
  wipe(bytes);
  return status;
}

Status DeviceFile::remove_unenrolled(const fs::path& folder, const Bytes& code) {
  SMGATE_ASSIGN(const OpenFile held, lock(folder));
  SMGATE_ASSIGN(const DeviceFile file, read(folder));
  if (file.invitation_code != code) return {};
  unlink((folder / kFileName).c_str());
  rmdir(folder.c_str());
  return {};
}

Result<OpenFile> DeviceFile::lock(const fs::path& folder) {
  SMGATE_ASSIGN(OpenFile opened, OpenFile::open(folder, O_RDONLY | O_DIRECTORY));
  SMGATE_TRY(opened.lock());
  return opened;
}

}  // namespace smgate::sdk::internal
