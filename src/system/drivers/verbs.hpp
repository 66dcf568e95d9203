#pragma once

#include <infiniband/verbs.h>

#include "gdr/model/node.hpp"
#include "system/drivers/driver_library.hpp"
#include "system/drivers/memory.hpp"

// Many verbs exist in two versions, so each is named with its own.
#define GDR_VERB(name) GDR_SYMBOL(name, "IBVERBS_1.1")

// Everything here throws CallFailed.
namespace gdr {

template <class T>
struct Owned {
  T* pointer = nullptr;
  Release release;
  T* operator->() const { return pointer; }
};

class Verbs : public DriverLibrary {
 public:
  explicit Verbs(Channel& channel);

  std::span<ibv_device*> devices() const { return devices_; }

  // For verbs that return a pointer, and their error in errno.
  template <class T, class... Parameters, class... Arguments>
  Owned<T> make(Symbol<T*(Parameters...)> create, Symbol<int(T*)> destroy, Arguments... arguments) {
    T* made = nullptr;
    require(invoke(create, [&](auto* function) { return errno = 0, error_unless(made = function(arguments...)); }));
    Owned<T> owned{made};
    owned.release = later(destroy, made);
    return owned;
  }

 private:
  static int error_unless(const void* made) { return made ? 0 : errno != 0 ? errno : EIO; }

  std::span<ibv_device*> devices_;
  Release free_list_;
};

// Registered memory, as the NIC addresses it.
struct Region {
  Owned<ibv_mr> mr;
  std::uint64_t address = 0;
};

// An open NIC with a protection domain.
class Adapter {
 public:
  Adapter(Verbs& verbs, const Nic& nic);

  // Whether library, core and driver have dma-buf registration at all. EBADF means that they do.
  CallResult probe_import();
  Region register_host(const Memory& memory, std::size_t size);
  Region register_pointer(const Memory& memory, std::size_t size);
  Region register_dmabuf(const Memory& memory, int fd, std::size_t size);

  Verbs& verbs() const {
    verbs_.concern(nic_.name);
    return verbs_;
  }
  const Nic& nic() const { return nic_; }
  ibv_context* context() const { return context_.pointer; }
  ibv_pd* domain() const { return domain_.pointer; }

 private:
  Verbs& verbs_;
  const Nic& nic_;
  Owned<ibv_context> context_;
  Owned<ibv_pd> domain_;
  int access_ = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
};

}  // namespace gdr
