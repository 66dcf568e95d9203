#pragma once

#include "checks/links/records.hpp"
#include "checks/routes/routes.hpp"
#include "gdr/library.hpp"
#include "gdr/node.hpp"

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

}  // namespace gdr::fabric
