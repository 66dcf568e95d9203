// A message is its length, as this machine stores a number, and then CBOR, since a file's bytes need not be text.
#include "os/workers/messages.hpp"

#include <cstring>

#include "base/limits.hpp"
#include "base/packing.hpp"

namespace gdr {

void append_message(std::string& bytes, WorkerMessage message) {
  std::uint32_t length = 0;
  const std::size_t start = bytes.size();
  bytes.resize(start + sizeof length);
  Json::to_cbor(pack(message), bytes);
  length = static_cast<std::uint32_t>(bytes.size() - start - sizeof length);
  std::memcpy(&bytes[start], &length, sizeof length);
}

std::optional<WorkerMessage> take_message(std::string_view& bytes) {
  std::uint32_t length = 0;
  if (bytes.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, bytes.data(), sizeof length);
  if (length > 3 * limits::tree_file) throw std::invalid_argument("garbled message");
  if (bytes.size() - sizeof length < length) return std::nullopt;
  WorkerMessage message;
  unpack(Json::from_cbor(bytes.substr(sizeof length, length), /*strict=*/true, /*allow_exceptions=*/false), message);
  bytes.remove_prefix(sizeof length + length);
  return message;
}

}  // namespace gdr
