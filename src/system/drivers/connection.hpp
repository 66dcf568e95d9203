#pragma once

#include "gdr/system/system.hpp"
#include "system/drivers/verbs.hpp"

namespace gdr {

// How a port addresses itself.
struct SelfAddress {
  ibv_ah_attr destination{};
  ibv_mtu mtu = IBV_MTU_1024;
  std::uint16_t partition = 0;
};

// Best first; none where the port is not active or has no address. Throws CallFailed.
std::vector<SelfAddress> self_addresses(const Adapter& adapter);

// A reliable queue pair that is connected to itself. Throws CallFailed.
class Connection {
 public:
  static constexpr unsigned depth = 128;

  Connection(const Adapter& adapter, const SelfAddress& address);

  // Posts the same RDMA write so many times, and waits for the last. Nothing means that it did not complete.
  std::optional<ibv_wc> write(const Region& from, const Region& to, std::size_t size, Seconds patience,
                              unsigned times = 1);

 private:
  void move_to(ibv_qp_state state, ibv_qp_attr attributes, int mask);

  Verbs& verbs_;
  Owned<ibv_cq> completions_;
  Owned<ibv_qp> queue_;
};

}  // namespace gdr
