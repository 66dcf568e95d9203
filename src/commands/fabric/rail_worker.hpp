#pragma once

#include "checks/links/records.hpp"
#include "checks/routes/routes.hpp"
#include "gdr/library.hpp"
#include "gdr/node.hpp"
#include "os/system.hpp"
#include "os/workers/channel.hpp"

namespace gdr::fabric {

// What a worker needs to drive one rail. It points into a Node.
struct RailSetup {
  Nic nic;  // with only the port that is to be used
  PortChoice choice;
  const Gpu* gpu = nullptr;  // null where only host memory is tested
  std::string mig_instance;
  Route route = Route::dmabuf;
};

// What a host tells the others of itself, and how it drives each of the rails in that record.
struct HostSetup {
  HostRecord record;
  std::vector<RailSetup> rails;
};

// What a worker is to drive. All the rails that it gets orders for have the GPU of the first, or none.
struct RailWork {
  const std::vector<RailSetup>& rails;
  std::size_t first_rail = 0;
  std::string why_no_gpu;  // where this is given, it leaves the GPU alone
  Seconds patience;        // for one completion
};

// The body of a worker. It answers each set of orders from its parent, and returns at a line that is none.
void serve_orders(Channel& channel, const RailWork& work);

}  // namespace gdr::fabric
