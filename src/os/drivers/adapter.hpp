#pragma once

#include <memory>

#include "checks/nic/nic.hpp"
#include "os/drivers/driver_library.hpp"
#include "os/drivers/endpoint.hpp"
#include "os/drivers/memory.hpp"

namespace gdr {

struct PortState {
  bool active = false;
  bool ethernet = false;
  bool needs_gid = false;  // packets cannot be addressed by LID alone
  int lid = 0;
  int mtu = 0;  // in bytes
  int gid_count = 0;
  int partition_count = 0;
};

// Whether PCIe may reorder the NIC's accesses to a region. Jobs allow it, and on some CPUs reach their rate only so.
// Memory whose bytes are compared is strict, so that a late write cannot pass for a wrong byte.
enum class Ordering { strict, relaxed };

// An open NIC with a protection domain, and the port of it that a job would use. Its regions and endpoints must be
// destroyed before it. A failed call throws CallFailed, unless the result can say so.
class Adapter {
 public:
  virtual ~Adapter() = default;

  virtual PortState port() = 0;
  // Written as an IPv6 address; empty where the entry is unused.
  virtual std::string gid(int index) = 0;
  virtual std::optional<int> partition_key(int index) = 0;
  // The failure has the code CallResult::missing where this is an EFA that its libraries cannot make move memory.
  virtual std::unique_ptr<Endpoint> open_endpoint(const Path& path) = 0;

  // Whether library, core and driver have dma-buf registration at all. EBADF means that they do.
  virtual CallResult probe_import() = 0;
  virtual SideDevice find_side_device() = 0;

  // Call this before the others: it also finds out which remote rights an EFA has.
  virtual Region register_host(const Buffer& buffer, Ordering ordering) = 0;
  virtual Region register_pointer(const Buffer& buffer, Ordering ordering) = 0;
  virtual Region register_dmabuf(const Buffer& buffer, int dmabuf, Ordering ordering) = 0;
  virtual Region register_through_side_device(const Buffer& buffer, int dmabuf, Ordering ordering) = 0;
};

// The ways in which the port may reach itself, best first; none where it is not active or has no address.
std::vector<Path> loopback_paths(Adapter& adapter, const Nic& nic);

}  // namespace gdr
