#include "sdk/cpp/message.h"

#include "envelope/seal.h"
#include "sdk/cpp/internal/shared_engine.h"

namespace smgate::sdk {

std::string to_string(const Address& address) { return address.user + "/" + address.device; }

Result<MessageId> make_message_id(const IdSource& source) {
  SMGATE_ASSIGN(const engine::Engine engine, internal::shared_engine());
  return std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return MessageId::prefix_of(random_bytes(MessageId::kSize));
        } else if constexpr (std::is_same_v<T, std::string>) {
          return envelope::derive_message_id(engine, value);
        } else if constexpr (std::is_integral_v<T>) {
          return envelope::derive_message_id(engine, std::to_string(value));
        } else {
          return value;
        }
      },
      source);
}

}  // namespace smgate::sdk
