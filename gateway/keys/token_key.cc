#include "gateway/keys/token_key.h"

#include <vector>

#include "base/reasons.h"

// Last, because they define macros with everyday names.
#include <p11-kit/p11-kit.h>
#include <p11-kit/uri.h>

namespace smgate::gateway {
namespace {

constexpr size_t kNonceBytes = 12;
constexpr size_t kTagBytes = 16;

Error token_error(const std::string& problem) {
  return reason::kWrongMasterKey("The master key's PKCS#11 " + problem);
}

Status succeeded(CK_RV result, const std::string& step) {
  if (result == CKR_OK) return {};
  return token_error("token could not " + step + ": " + p11_kit_strerror(result) + ".");
}

std::string unpadded(std::span<const unsigned char> text) {
  return ByteView(text.first(p11_kit_space_strlen(text.data(), text.size()))).copy();
}

template <class Value>
CK_ATTRIBUTE attribute(CK_ATTRIBUTE_TYPE type, Value& setting) {
  return {type, &setting, sizeof setting};
}

class TokenKey final : public MasterKey {
 public:
  TokenKey() = default;
  TokenKey(const TokenKey&) = delete;
  TokenKey& operator=(const TokenKey&) = delete;
  ~TokenKey() override {
    if (session_ != CK_INVALID_HANDLE) module_->C_CloseSession(session_);
    if (initialised_) p11_kit_module_finalize(module_);
    if (module_ != nullptr) p11_kit_module_release(module_);
    p11_kit_uri_free(uri_);
  }

  /// Logs in to the token, and looks for the key.
  Status connect(const std::string& uri, CK_FLAGS access) {
    SMGATE_TRY(parse(uri));
    SMGATE_TRY(load_module());
    SMGATE_ASSIGN(const CK_SLOT_ID slot, find_token());
    SMGATE_TRY(succeeded(
        module_->C_OpenSession(slot, CKF_SERIAL_SESSION | access, nullptr, nullptr, &session_),
        "open a session"));
    SMGATE_TRY(log_in());
    return find_key();
  }

  bool exists() const { return key_ != CK_INVALID_HANDLE; }

  Status generate() {
    CK_BBOOL yes = CK_TRUE;
    CK_BBOOL no = CK_FALSE;
    CK_ULONG size = 32;
    std::vector<CK_ATTRIBUTE> wanted = naming_attributes();
    wanted.insert(wanted.end(), {attribute(CKA_VALUE_LEN, size), attribute(CKA_TOKEN, yes),
                                 attribute(CKA_PRIVATE, yes), attribute(CKA_SENSITIVE, yes),
                                 attribute(CKA_EXTRACTABLE, no), attribute(CKA_ENCRYPT, yes),
                                 attribute(CKA_DECRYPT, yes)});
    CK_MECHANISM mechanism{CKM_AES_KEY_GEN, nullptr, 0};
    return succeeded(
        module_->C_GenerateKey(session_, &mechanism, wanted.data(), wanted.size(), &key_),
        "generate a key");
  }

  std::string name() const override { return key_label() + " on token " + token_label_; }

  Result<Bytes> wrap(const DataKey& key) const override {
    // The nonce leads. A token that insists on its own writes that in its place.
    Bytes wrapped = random_bytes(kNonceBytes) + Bytes(DataKey::kSize + kTagBytes, '\0');
    CK_GCM_PARAMS gcm = parameters_for(wrapped);
    CK_MECHANISM mechanism{CKM_AES_GCM, &gcm, sizeof gcm};
    DataKey plain = key;
    CK_ULONG size = wrapped.size() - kNonceBytes;
    SMGATE_TRY(succeeded(module_->C_EncryptInit(session_, &mechanism, key_), "use AES-GCM"));
    SMGATE_TRY(succeeded(module_->C_Encrypt(session_, plain.expose_for_writing().data(),
                                            DataKey::kSize, &writable(wrapped)[kNonceBytes], &size),
                         "encrypt"));
    return wrapped;
  }

  Result<DataKey> unwrap(ByteView wrapped) const override {
    if (wrapped.size() != kNonceBytes + DataKey::kSize + kTagBytes) {
      return reason::kWrongMasterKey("It was not wrapped by a token.");
    }
    Bytes sealed = wrapped.copy();
    CK_GCM_PARAMS gcm = parameters_for(sealed);
    CK_MECHANISM mechanism{CKM_AES_GCM, &gcm, sizeof gcm};
    // Some tokens want room for the tag too.
    Secret<DataKey::kSize + kTagBytes, struct UnwrappedTag> plain;
    CK_ULONG size = plain.expose().size();
    SMGATE_TRY(succeeded(module_->C_DecryptInit(session_, &mechanism, key_), "use AES-GCM"));
    SMGATE_TRY(succeeded(
        module_->C_Decrypt(session_, &writable(sealed)[kNonceBytes], sealed.size() - kNonceBytes,
                           plain.expose_for_writing().data(), &size),
        "decrypt"));
    return DataKey::prefix_of(plain.expose());
  }

 private:
  static CK_GCM_PARAMS parameters_for(Bytes& wrapped) {
    return {writable(wrapped).data(), kNonceBytes, 8 * kNonceBytes, nullptr, 0, 8 * kTagBytes};
  }

  /// No error repeats the URI, which may hold a PIN.
  Status parse(const std::string& uri) {
    if (p11_kit_uri_parse(uri.c_str(), P11_KIT_URI_FOR_ANY, uri_) != P11_KIT_URI_OK ||
        p11_kit_uri_any_unrecognized(uri_) != 0 || key_label().empty() ||
        p11_kit_uri_get_module_path(uri_) == nullptr) {
      return token_error(
          "URI must be like pkcs11:token=LABEL;object=LABEL?module-path=FILE&pin-source=FILE.");
    }
    if (p11_kit_uri_get_pin_value(uri_) == nullptr) return {};
    return token_error(
        "URI holds a PIN, where others could see it. Use pin-source=FILE, or "
        "pin-source=credential:NAME.");
  }

  Status load_module() {
    p11_kit_be_quiet();
    const std::string path = p11_kit_uri_get_module_path(uri_);
    module_ = p11_kit_module_load(path.c_str(), 0);
    if (module_ == nullptr) {
      const char* cause = p11_kit_message();
      return token_error("module " + path + " cannot be loaded" +
                         (cause != nullptr ? std::string(": ") + cause : "") + ".");
    }
    const CK_RV result = p11_kit_module_initialize(module_);
    initialised_ = result == CKR_OK;
    return succeeded(result, "be started by " + path);
  }

  Result<CK_SLOT_ID> find_token() {
    CK_ULONG slot_count = 0;
    SMGATE_TRY(succeeded(module_->C_GetSlotList(CK_TRUE, nullptr, &slot_count), "be listed"));
    std::vector<CK_SLOT_ID> slots(slot_count);
    SMGATE_TRY(succeeded(module_->C_GetSlotList(CK_TRUE, slots.data(), &slot_count), "be listed"));
    slots.resize(slot_count);
    const CK_SLOT_ID named = p11_kit_uri_get_slot_id(uri_);
    std::erase_if(slots, [&](CK_SLOT_ID slot) {
      CK_TOKEN_INFO token{};
      const bool matches = (named == CK_UNAVAILABLE_INFORMATION || named == slot) &&
                           module_->C_GetTokenInfo(slot, &token) == CKR_OK &&
                           (token.flags & CKF_TOKEN_INITIALIZED) != 0 &&
                           p11_kit_uri_match_token_info(uri_, &token) != 0;
      if (matches) token_label_ = unpadded(token.label);
      return !matches;
    });
    if (slots.size() == 1) return slots.front();
    // Trying each would spend another token's attempts on this one's PIN.
    return token_error(slots.empty() ? "token is missing: none that is present matches the URI."
                                     : "URI matches several tokens; add token= or serial=.");
  }

  Status log_in() {
    const char* source = p11_kit_uri_get_pin_source(uri_);
    if (source == nullptr) return {};
    std::string_view place = source;
    if (place.starts_with("file:")) place.remove_prefix(place.find(':') + 1);
    SMGATE_ASSIGN(Bytes pin, read_secret(std::string(place)));
    const CK_RV result = module_->C_Login(session_, CKU_USER, writable(pin).data(), pin.size());
    wipe(pin);
    return succeeded(result == CKR_USER_ALREADY_LOGGED_IN ? CKR_OK : result, "be logged in to");
  }

  Status find_key() {
    std::vector<CK_ATTRIBUTE> wanted = naming_attributes();
    std::array<CK_OBJECT_HANDLE, 2> keys{};
    CK_ULONG found = 0;
    SMGATE_TRY(succeeded(module_->C_FindObjectsInit(session_, wanted.data(), wanted.size()),
                         "be searched"));
    const CK_RV result = module_->C_FindObjects(session_, keys.data(), keys.size(), &found);
    module_->C_FindObjectsFinal(session_);
    SMGATE_TRY(succeeded(result, "be searched"));
    if (found > 1) return token_error("URI matches several keys; add id=.");
    if (found == 1) key_ = keys.front();
    return {};
  }

  std::vector<CK_ATTRIBUTE> naming_attributes() {
    std::vector<CK_ATTRIBUTE> all{attribute(CKA_CLASS, class_), attribute(CKA_KEY_TYPE, type_)};
    for (const CK_ATTRIBUTE_TYPE type : {CKA_LABEL, CKA_ID}) {
      if (const CK_ATTRIBUTE* given = p11_kit_uri_get_attribute(uri_, type)) all.push_back(*given);
    }
    return all;
  }

  std::string key_label() const {
    const CK_ATTRIBUTE* label = p11_kit_uri_get_attribute(uri_, CKA_LABEL);
    if (label == nullptr) return {};
    return {static_cast<const char*>(label->pValue), label->ulValueLen};
  }

  P11KitUri* uri_ = p11_kit_uri_new();
  CK_FUNCTION_LIST* module_ = nullptr;
  bool initialised_ = false;
  std::string token_label_;
  CK_SESSION_HANDLE session_ = CK_INVALID_HANDLE;
  CK_OBJECT_HANDLE key_ = CK_INVALID_HANDLE;
  CK_OBJECT_CLASS class_ = CKO_SECRET_KEY;
  CK_KEY_TYPE type_ = CKK_AES;
};

}  // namespace

Result<std::unique_ptr<MasterKey>> open_token_key(const std::string& uri) {
  auto key = std::make_unique<TokenKey>();
  SMGATE_TRY(key->connect(uri, 0));
  if (key->exists()) return key;
  return reason::kWrongMasterKey("The master key " + key->name() +
                                 " is missing, or needs a pin-source to be seen. For a new "
                                 "deployment, `smgate master-key create` makes one.");
}

Status create_token_key(const std::string& uri) {
  TokenKey key;
  SMGATE_TRY(key.connect(uri, CKF_RW_SESSION));
  if (key.exists()) return reason::kKeyExists("There is a key " + key.name() + " already.");
  return key.generate();
}

}  // namespace smgate::gateway
