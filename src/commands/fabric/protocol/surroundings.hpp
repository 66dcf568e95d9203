#pragma once

#include <memory>

#include "commands/fabric/protocol/messages.hpp"

// What a host of a run needs of the machine. Nothing here ever waits.
namespace gdr::fabric {

// A TCP connection, which its destructor closes.
class Stream {
 public:
  virtual ~Stream() = default;
  // What has arrived since the last call, or a part of it.
  virtual std::string read() = 0;
  virtual void write(std::string_view bytes) = 0;
  virtual bool was_connected() const = 0;
  // Why nothing more will arrive.
  virtual std::optional<std::string> ending() const = 0;
};

class Network {
 public:
  virtual ~Network() = default;
  virtual std::unique_ptr<Stream> dial(Rank rank) = 0;
  // Null where no one is calling.
  virtual std::unique_ptr<Stream> accept() = 0;
};

// The processes that drive this host's NICs. Each serves one or more rails, and takes one order at a time.
class Workers {
 public:
  virtual ~Workers() = default;
  virtual std::size_t worker_of(std::size_t rail) const = 0;
  virtual void give(std::size_t worker, const Order& order) = 0;
  // Every order gets its reply in the end, also where the worker hangs or dies.
  virtual std::optional<Reply> take_reply(std::size_t worker) = 0;
};

}  // namespace gdr::fabric
