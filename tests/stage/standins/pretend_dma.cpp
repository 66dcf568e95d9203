// The stand-in NIC's way to the memory of the stand-in libcuda.
#include <sys/stat.h>

#include "dma.h"
#include "memory.h"

namespace standin {

std::optional<GpuRange> find_gpu_pointer(uint64_t address, uint64_t size) {
  const Lock lock;
  const Allocation* found = find_allocation(address, size);
  if (!found) return std::nullopt;
  return GpuRange{.gpu = found->gpu,
                  .address = address,
                  .size = size,
                  .vmm = found->vmm,
                  .pinnable = found->rdma_capable && found->gpu->allows_rdma};
}

std::optional<GpuRange> find_gpu_export(int fd, uint64_t /*claimed_address*/) {
  const Lock lock;
  struct stat status = {};
  if (fstat(fd, &status) != 0 || !memory().exports.contains(status.st_ino)) return std::nullopt;
  const Export& found = memory().exports[status.st_ino];
  return GpuRange{.gpu = found.allocation.gpu,
                  .address = found.address,
                  .size = found.size,
                  .vmm = found.allocation.vmm,
                  .pcie_mapping = found.pcie_mapping};
}

std::unique_ptr<Window> open_gpu_window(uint64_t address) { return std::make_unique<HostWindow>(bytes_at(address)); }

}  // namespace standin
