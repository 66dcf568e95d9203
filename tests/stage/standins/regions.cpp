// libibverbs.so.1: protection domains and memory registration.
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>

#include "verbs.h"

using namespace standin;

namespace {

constexpr int refused_topology = 524;
constexpr uint32_t remote_key_bit = 0x800000;  // an lkey used as an rkey is an error on many NICs

auto& regions = *new std::map<uint32_t, Region>;  // by lkey
uint64_t pinned_bytes = 0;

// It asks the kernel, whose answer comes as an error rather than a signal.
bool cpu_can_read(uint64_t address) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC)) return false;
  const bool copied = syscall(SYS_write, ends[1], address, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return copied;
}

bool ignores_memlock() {
  __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct capabilities[2] = {};
  syscall(SYS_capget, &header, capabilities);
  return capabilities[0].effective & 1 << CAP_IPC_LOCK;
}

unsigned offered_access(const Nic& nic) {
  if (nic.provider != "efa") return ~unsigned{IBV_ACCESS_ON_DEMAND};
  unsigned offered = IBV_ACCESS_LOCAL_WRITE;
  offered |= IBV_ACCESS_OPTIONAL_RANGE;
  if (efa_capabilities(nic) & efa_reads) offered |= IBV_ACCESS_REMOTE_READ;
  if (efa_capabilities(nic) & efa_writes) offered |= IBV_ACCESS_REMOTE_WRITE;
  return offered;
}

int check_access(const Nic& nic, unsigned access) {
  const bool unknown_flags = access & ~(0xff | IBV_ACCESS_OPTIONAL_RANGE);
  const bool peer_changes_it = access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
  if (unknown_flags || (peer_changes_it && !(access & IBV_ACCESS_LOCAL_WRITE))) return EINVAL;
  return access & ~offered_access(nic) ? EOPNOTSUPP : 0;
}

bool peer_client_serves(const Nic& nic) {
  if (nic.provider == "efa") return !read_file(nic.file("device/p2p")).empty();
  const bool asks = nic.provider == "mlx5" || (nic.provider == "mlx4" && loaded("mlx_compat"));
  return asks && (loaded("nvidia_peermem") || loaded("nv_peer_mem"));
}

bool provider_imports_dmabuf(const Nic& nic) {
  return nic.provider == "mlx5" || nic.provider == "efa" || nic.provider == "irdma" || nic.provider == "bnxt_re";
}

bool topology_override_is(const std::string& value) {
  const std::string parameters = read_file("/proc/driver/nvidia/params");
  return contains(parameters, ("GrdmaPciTopoCheckOverride: " + value).c_str()) ||
         contains(parameters, ("GrdmaPciTopoCheckOverride=" + value).c_str());
}

bool driver_refuses_every_nic() { return driver_branch() >= 580 && topology_override_is("2"); }
bool driver_waives_iommu_group() { return driver_branch() < 595 && topology_override_is("1"); }

bool shares_iommu_group(const Gpu& gpu, const std::string& function) {
  return resolved_name("/sys/bus/pci/devices/" + gpu.pci + "/iommu_group") == resolved_name(function + "/iommu_group");
}

uint64_t bar1_needed(size_t length) { return round_up(length, 64 * KiB); }
bool fits_bar1(const Gpu& gpu, size_t length) { return bar1_needed(length) <= gpu.bar1 - gpu.bar1_used; }

Where place(ibv_pd* pd, const GpuRange& range, const char* route) {
  return {.gpu = range.gpu, .nic = pd->context->device->name, .route = route, .memory = range.vmm ? "vmm" : "plain"};
}

ibv_mr* add_region(ibv_pd* pd, uint64_t address, size_t length, Region region) {
  static uint32_t key = 0x1000;
  key += 0x100;
  static_cast<ibv_mr&>(region) = {.context = pd->context,
                                  .pd = pd,
                                  .addr = reinterpret_cast<void*>(address),
                                  .length = length,
                                  .handle = key,
                                  .lkey = key,
                                  .rkey = key | remote_key_bit};
  if (region.where.gpu) region.where.gpu->bar1_used += bar1_needed(length);
  ++static_cast<Domain*>(pd)->users;
  return &regions.emplace(key, std::move(region)).first->second;
}

// Why the kernel cannot pin these pages, or 0.
int pin_refusal(const Nic& nic, const std::optional<GpuRange>& range, uint64_t address, size_t length) {
  if (!range) return cpu_can_read(address) && cpu_can_read(address + length - 1) ? 0 : EFAULT;
  if (!range->pinnable || !peer_client_serves(nic) || !fits_bar1(*range->gpu, length)) return EFAULT;
  return driver_refuses_every_nic() ? refused_topology : 0;
}

// Why the kernel's core rejects the request before it asks the GPU's driver, or 0.
int request_refusal(const Nic& nic, const DmabufRequest& request) {
  if ((request.offset ^ request.iova) % getpagesize()) return EINVAL;
  if (const int error = check_access(nic, request.access)) return error;
  return fcntl(request.fd, F_GETFD) < 0 ? EBADF : 0;
}

// Why the importer cannot have this export, or 0. Data Direct on an export without the PCIe mapping is refused too,
// although hardware might accept it, since it would not take the direct path.
int attach_refusal(const GpuRange& range, const DmabufRequest& request) {
  const bool within = request.offset <= range.size && request.length <= range.size - request.offset;
  if (!request.length || !within || (request.needs_pcie_mapping && !range.pcie_mapping)) return EINVAL;
  const bool isolated = range.pcie_mapping && !shares_iommu_group(*range.gpu, request.importer);
  if ((isolated && !driver_waives_iommu_group()) || driver_refuses_every_nic())
    return driver_branch() >= 580 ? refused_topology : ENOMEM;
  return fits_bar1(*range.gpu, request.length) ? 0 : ENOMEM;
}

}  // namespace

Region* standin::find_local_region(uint32_t lkey) {
  const auto found = regions.find(lkey);
  return found == regions.end() ? nullptr : &found->second;
}

Region* standin::find_remote_region(uint32_t rkey) { return find_local_region(rkey ^ remote_key_bit); }

int standin::pin(uint64_t bytes) {
  rlimit limit = {};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (!ignores_memlock() && pinned_bytes + bytes > limit.rlim_cur) return limit.rlim_cur ? ENOMEM : EPERM;
  pinned_bytes += bytes;
  return 0;
}

void standin::unpin(uint64_t bytes) { pinned_bytes -= bytes; }

// A masked kallsyms says nothing. The answer is kept, since a real one takes a tenth of a second to read.
bool standin::kernel_imports_dmabuf() {
  static const bool imports = [] {
    const std::string symbols = read_file("/proc/kallsyms");
    return symbols.empty() || contains(symbols, " ib_umem_dmabuf_get");
  }();
  return imports;
}

ibv_mr* standin::register_dmabuf(ibv_pd* pd, const DmabufRequest& request) {
  const auto range = find_gpu_export(request.fd, request.iova - request.offset);
  const Where where = range ? place(pd, *range, request.route) : on_nic(pd->context);
  int error = inject(request.call, where);
  const Lock lock;
  if (!error) error = request_refusal(nic_of(pd->context), request);
  if (!error) error = range ? attach_refusal(*range, request) : EINVAL;
  if (error) return fail(error);
  Region region{.iova = request.iova, .access = request.access, .where = where};
  region.window = open_gpu_window(range->address + request.offset);
  return add_region(pd, request.offset, request.length, std::move(region));
}

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  if (const int error = inject(__func__, on_nic(context))) return fail(error);
  return new Domain{{.context = context}};
}

int ibv_dealloc_pd(ibv_pd* pd) {
  if (const int error = inject(__func__, on_nic(pd->context))) return error;
  const Lock lock;
  auto* domain = static_cast<Domain*>(pd);
  if (domain->users) return EBUSY;
  delete domain;
  return 0;
}

// As in the kernel, the memlock limit is charged first, so that it hides why the pages could not be pinned.
ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* pointer, size_t length, uint64_t iova, unsigned access) {
  const Nic& nic = nic_of(pd->context);
  const auto address = reinterpret_cast<uint64_t>(pointer);
  const auto range = find_gpu_pointer(address, length);
  const Where where = range ? place(pd, *range, "peermem") : Where{.nic = nic.name, .route = "host"};
  const int injected = inject(access & IBV_ACCESS_OPTIONAL_RANGE ? __func__ : "ibv_reg_mr", where);
  const Lock lock;
  const uint64_t page = getpagesize();
  const uint64_t pinned = round_up(address % page + length, page);
  int error = check_access(nic, access);
  if (!error && (!length || address + length < address)) error = EINVAL;
  if (!error) error = pin(pinned);
  if (error) return fail(error);
  error = pin_refusal(nic, range, address, length);
  if (error || injected) {
    unpin(pinned);
    return fail(error ? error : injected);
  }
  Region region{.iova = iova, .pinned = pinned, .access = access, .where = where};
  region.window = range ? open_gpu_window(address) : std::make_unique<HostWindow>(static_cast<char*>(pointer));
  return add_region(pd, address, length, std::move(region));
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* pointer, size_t length, int access) {
  return ibv_reg_mr_iova2(pd, pointer, length, reinterpret_cast<uint64_t>(pointer), access);
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access) {
  const Nic& nic = nic_of(pd->context);
  if (!provider_imports_dmabuf(nic)) return fail(EOPNOTSUPP);
  if (!kernel_imports_dmabuf()) return fail(EPROTONOSUPPORT);
  return register_dmabuf(pd, {.call = __func__,
                              .route = "dmabuf",
                              .importer = nic.file("device"),
                              .offset = offset,
                              .length = length,
                              .iova = iova,
                              .fd = fd,
                              .access = unsigned(access)});
}

int ibv_dereg_mr(ibv_mr* mr) {
  const Region& region = *static_cast<Region*>(mr);
  if (const int error = inject(__func__, region.where)) return error;
  const Lock lock;
  if (region.where.gpu) region.where.gpu->bar1_used -= bar1_needed(region.length);
  unpin(region.pinned);
  --static_cast<Domain*>(region.pd)->users;
  const uint32_t key = region.lkey;
  regions.erase(key);
  return 0;
}
