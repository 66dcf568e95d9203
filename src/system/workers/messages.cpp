#include "system/workers/messages.hpp"

#include <cstring>

#include "gdr/base/limits.hpp"

namespace gdr {
namespace {

// Both ends are the same program on the same machine.
struct Header {
  std::uint8_t type, kind, known, gap;
  std::uint32_t key_size, value_size;
};

}  // namespace

void append_message(std::string& bytes, const Message& message) {
  const std::string_view value = message.answer.known() ? std::string_view(*message.answer) : "";
  const Header header{static_cast<std::uint8_t>(message.type),
                      static_cast<std::uint8_t>(message.kind),
                      message.answer.known(),
                      static_cast<std::uint8_t>(message.answer.gap()),
                      static_cast<std::uint32_t>(message.key.size()),
                      static_cast<std::uint32_t>(value.size())};
  bytes.append(reinterpret_cast<const char*>(&header), sizeof header).append(message.key).append(value);
}

std::optional<Message> take_message(std::string_view& bytes) {
  Header header{};
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.type > static_cast<int>(Message::Type::finished) || header.kind >= names_of(Kind{}).size() ||
      header.gap >= names_of(Gap{}).size() || header.key_size > limits::tree_file ||
      header.value_size > 2 * limits::tree_file) {
    throw std::invalid_argument("garbled message");
  }
  const std::size_t size = sizeof header + header.key_size + header.value_size;
  if (bytes.size() < size) return std::nullopt;
  const std::string_view value = bytes.substr(sizeof header + header.key_size, header.value_size);
  Message message{static_cast<Message::Type>(header.type), static_cast<Kind>(header.kind),
                  std::string(bytes.substr(sizeof header, header.key_size)),
                  header.known ? Answer(std::string(value)) : Answer(static_cast<Gap>(header.gap))};
  bytes.remove_prefix(size);
  return message;
}

}  // namespace gdr
