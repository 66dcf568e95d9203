#include "system/workers/channel.hpp"
#include "gdr/base/sizes.hpp"

namespace gdr {

// Without its parent, a worker has no one to work for.
void Channel::send(const Message& message) {
  append_message(unsent_, message);
  if (!write_all(socket_.get(), unsent_)) _exit(1);
  unsent_.clear();
}

std::string Channel::await() {
  std::string line;
  read_all(socket_.get(), 4 * KiB, [&](std::string_view piece) { return !line.append(piece).ends_with('\n'); });
  if (!line.ends_with('\n')) _exit(1);
  line.pop_back();
  return line;
}

Release Channel::take_turn() {
  announce("the wait for other pairs to be timed");
  send({Message::Type::wants_turn});
  await();
  return Release([this] { send({Message::Type::ends_turn}); });
}

}  // namespace gdr
