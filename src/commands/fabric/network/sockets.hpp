#pragma once

#include <poll.h>

#include <set>

#include "commands/fabric/network/addresses.hpp"
#include "commands/fabric/network/resolver.hpp"
#include "commands/fabric/protocol/surroundings.hpp"
#include "os/handles.hpp"

namespace gdr::fabric {

// Throws a Refusal where the port cannot be had.
Fd listen_as(const HostAddress& own);

class TcpStream;

// The listener and all connections of one host. It must outlive its streams.
class TcpNetwork final : public Network {
 public:
  TcpNetwork(Fd listener, std::vector<HostAddress> hosts, Resolver& resolver);

  std::unique_ptr<Stream> dial(Rank rank) override;
  std::unique_ptr<Stream> accept() override;
  // What to wait for.
  std::vector<pollfd> sources() const;

 private:
  std::vector<HostAddress> hosts_;
  Resolver& resolver_;
  Fd listener_;
  std::set<const TcpStream*> streams_;
  std::map<Rank, std::size_t> attempts_;
};

}  // namespace gdr::fabric
