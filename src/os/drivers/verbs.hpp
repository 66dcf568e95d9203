#pragma once

#include "os/drivers/adapter.hpp"

struct ibv_device;

namespace gdr {

// libibverbs, with its list of devices. A failed call throws CallFailed.
class Verbs {
 public:
  explicit Verbs(Channel& channel);

  Strings device_names() const;
  // Several threads may each open a NIC at once.
  std::unique_ptr<Adapter> open(const Nic& nic) const;

 private:
  DriverLibrary library_;
  std::span<ibv_device*> devices_;
  Release free_list_;
};

}  // namespace gdr
