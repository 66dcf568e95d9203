#include "os/workers/messages.hpp"

#include <unistd.h>

#include <cstring>

#include "base/algorithms.hpp"
#include "base/limits.hpp"

namespace gdr {
namespace {

// Both ends are the same program on the same machine. The key follows, and then the answer or the name of its gap.
struct Header {
  std::uint8_t type = 0;
  std::uint8_t kind = 0;
  std::uint8_t known = 1;
  std::uint8_t thread = 0;
  std::uint32_t key_size = 0;
  std::uint32_t value_size = 0;
};

bool is_plausible(const Header& header) {
  return header.type <= static_cast<int>(WorkerMessage::Type::gave_up) && header.kind < names_of(Kind{}).size() &&
         header.key_size <= limits::tree_file && header.value_size <= 2 * limits::tree_file;
}

}  // namespace

void append_message(std::string& bytes, const WorkerMessage& message) {
  const Answer& answer = message.answer;
  const std::string_view value = answer.known() ? std::string_view(*answer) : name_of(answer.gap());
  const Header header{.type = static_cast<std::uint8_t>(message.type),
                      .kind = static_cast<std::uint8_t>(message.kind),
                      .known = answer.known(),
                      .thread = message.thread,
                      .key_size = static_cast<std::uint32_t>(message.key.size()),
                      .value_size = static_cast<std::uint32_t>(value.size())};
  bytes.append(reinterpret_cast<const char*>(&header), sizeof header).append(message.key).append(value);
}

std::optional<WorkerMessage> take_message(std::string_view& bytes) {
  Header header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (!is_plausible(header)) throw std::invalid_argument("garbled message");
  const std::size_t size = sizeof header + header.key_size + header.value_size;
  if (bytes.size() < size) return std::nullopt;
  const std::string_view key = bytes.substr(sizeof header, header.key_size);
  const std::string_view value = bytes.substr(sizeof header + header.key_size, header.value_size);
  bytes.remove_prefix(size);
  return WorkerMessage{
      .type = static_cast<WorkerMessage::Type>(header.type),
      .kind = static_cast<Kind>(header.kind),
      .key = std::string(key),
      .answer = header.known ? Answer(std::string(value)) : Answer(from_name<Gap>(value).value_or(Gap::malformed)),
      .thread = header.thread};
}

void write_bare_message(int socket, WorkerMessage::Type type, std::uint8_t thread) {
  const Header header{.type = static_cast<std::uint8_t>(type), .thread = thread};
  [[maybe_unused]] const ssize_t written = write(socket, &header, sizeof header);
}

}  // namespace gdr
