extern "C" {
#include <pci/pci.h>
}

#include "base/numbers.hpp"
#include "os/shared_library.hpp"
#include "sources/live/files/lookups.hpp"

namespace gdr {
namespace {

// libpci's error callback must not return. This is a worker, and its parent carries on without the name.
void give_up(char* /*format*/, ...) { _exit(1); }
void stay_quiet(char* /*format*/, ...) {}

}  // namespace

Answer look_up_pci_name(const std::string& id) {
  static const SharedLibrary library("libpci.so.3");
  if (!library) return Gap::absent;
  static const std::unique_ptr<pci_access, void (*)(pci_access*)> access(library[GDR_SYMBOL(pci_alloc)](),
                                                                         library[GDR_SYMBOL(pci_cleanup)]);
  access->error = reinterpret_cast<decltype(access->error)>(give_up);
  access->warning = access->debug = stay_quiet;
  const auto half = [](std::string_view digits) { return static_cast<int>(parse_integer(digits, 16).value_or(0)); };
  const auto [vendor, device] = cut(id, ':');
  std::array<char, 256> buffer{};
  const char* name =
      library[GDR_SYMBOL(pci_lookup_name)](access.get(), buffer.data(), buffer.size(),
                                           PCI_LOOKUP_DEVICE | PCI_LOOKUP_NO_NUMBERS, half(vendor), half(device));
  if (!name) return Gap::absent;
  return std::string(name);
}

}  // namespace gdr
