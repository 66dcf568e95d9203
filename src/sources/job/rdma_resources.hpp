#pragma once

#include "checks/job/observed.hpp"

namespace gdr {

// The queue pairs and memory regions that the kernel lists over RDMA netlink, which any user may read.
class RdmaResources {
 public:
  // The NIC must be open in some process: asking would otherwise load the kernel's RDMA core. The counts are empty
  // where the kernel does not answer.
  OpenNic owned_by(const std::vector<int>& threads, const std::string& nic);

 private:
  struct Resource {
    int thread = 0;
    std::int64_t bytes = 0;
    bool connected = false;
  };
  struct Listing {
    std::optional<std::vector<Resource>> queue_pairs;
    std::optional<std::vector<Resource>> regions;
  };

  static Listing list(const std::string& nic);

  std::map<std::string, Listing> listings_;
};

// The bytes that all ports of the NIC have sent and received since its driver was loaded.
std::optional<std::int64_t> bytes_moved_by(const std::string& nic);

}  // namespace gdr
