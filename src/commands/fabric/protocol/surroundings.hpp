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

// The processes that drive this host's NICs. They take one set of orders at a time.
class Workers {
 public:
  virtual ~Workers() = default;
  // Starts CUDA on every GPU, which may take seconds, ahead of the first order.
  virtual void prepare(bool partner_on_same_machine) = 0;
  // An order to close stands alone, and is for all.
  virtual void give(const Orders& orders) = 0;
  // Every order gets its reply in the end, also where a worker hangs or dies.
  virtual std::optional<Replies> take_replies() = 0;
};

// How a host proves that it belongs to the run.
struct Membership {
  std::string proof;  // what users call it
  std::string key;
  std::string credential;      // with MUNGE each host has a key of its own, which this carries
  bool names_the_run = false;  // the user chose the key for this run
};

class CredentialOpener {
 public:
  virtual ~CredentialOpener() = default;
  // Nothing while the answer is awaited. Empty where the credential is not this user's.
  virtual std::optional<std::string> key_in(const std::string& credential) = 0;
};

struct Surroundings {
  Network& network;
  Workers& workers;
  CredentialOpener& credentials;
};

}  // namespace gdr::fabric
