// libibverbs.so.1: devices, ports and memory registration. Queues and transfers are in queues.cpp.
#include "verbs.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

using namespace standin;

namespace {

constexpr int refused_topology = 524;
constexpr uint32_t remote_key_bit = 0x800000;  // an lkey used as an rkey is an error on many NICs
auto& nics = *new std::deque<Nic>;
auto& regions = *new std::map<uint32_t, Region>;
uint64_t pinned_bytes = 0;

std::string attribute(const ibv_device* device, const char* name) {
  return read_file(std::string(device->ibdev_path) + "/" + name);
}
std::string node_of(const ibv_device* device) { return std::string("/dev/infiniband/") + device->dev_name; }

std::string provider_of(const Nic& nic) {
  const std::string driver = resolved_name(std::string(nic.ibdev_path) + "/device/driver");
  if (driver.empty()) return std::string(nic.name, 3);  // rxe or siw
  const std::map<std::string, std::string> renamed = {
      {"mlx5_core", "mlx5"}, {"mlx4_core", "mlx4"}, {"bnxt_en", "bnxt_re"}, {"ice", "irdma"}, {"hfi1", "hfi1verbs"}};
  return renamed.contains(driver) ? renamed.at(driver) : driver;
}

// The kernel's answer, which comes as an error rather than a signal.
bool readable(uint64_t address) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC)) return false;
  const bool copied = syscall(SYS_write, ends[1], address, 1) == 1;
  return close(ends[0]), close(ends[1]), copied;
}

int check_access(const Nic& nic, unsigned access) {
  const unsigned changing = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
  if (access & ~(0xff | IBV_ACCESS_OPTIONAL_RANGE) || (access & changing && !(access & IBV_ACCESS_LOCAL_WRITE)))
    return EINVAL;
  if (nic.provider != "efa") return access & IBV_ACCESS_ON_DEMAND ? EOPNOTSUPP : 0;
  const unsigned writes = attribute(&nic, "device/device") == "0xefa0" ? 0 : IBV_ACCESS_REMOTE_WRITE;
  return access & ~(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | writes | IBV_ACCESS_OPTIONAL_RANGE) ? EOPNOTSUPP
                                                                                                          : 0;
}

bool peer_client_serves(const Nic& nic) {
  if (nic.provider == "efa") return !attribute(&nic, "device/p2p").empty();
  const bool asks = nic.provider == "mlx5" || (nic.provider == "mlx4" && loaded("mlx_compat"));
  return asks && (loaded("nvidia_peermem") || loaded("nv_peer_mem"));
}

bool topology_refused() {
  const std::string parameters = read_file("/proc/driver/nvidia/params");
  return atoi(driver_version().c_str()) >= 580 &&
         (contains(parameters, "GrdmaPciTopoCheckOverride: 2") || contains(parameters, "GrdmaPciTopoCheckOverride=2"));
}

uint64_t bar1_needed(size_t length) { return round_up(length, 64 << 10); }
bool fits_bar1(const Gpu& gpu, size_t length) { return bar1_needed(length) <= gpu.bar1 - gpu.bar1_used; }

Where place(ibv_pd* pd, const Allocation* allocation, const char* route) {
  if (!allocation) return {nullptr, pd->context->device->name, route};
  return {allocation->gpu, pd->context->device->name, route, "", allocation->vmm ? "vmm" : "plain"};
}

ibv_mr* add_region(ibv_pd* pd, uint64_t addr, size_t length, Region region) {
  static uint32_t key = 0x1000;
  key += 0x100;
  static_cast<ibv_mr&>(region) = {pd->context, pd,  reinterpret_cast<void*>(addr), length,
                                  key,         key, key | remote_key_bit};
  if (region.where.gpu) region.where.gpu->bar1_used += bar1_needed(length);
  ++static_cast<Domain*>(pd)->users;
  return &(regions[key] = region);
}

}  // namespace

Region* standin::find_region(uint32_t key, bool remote) {
  const auto found = regions.find(remote ? key ^ remote_key_bit : key);
  return found == regions.end() ? nullptr : &found->second;
}

int standin::pin(uint64_t bytes) {
  __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct capabilities[2] = {};
  rlimit limit = {};
  syscall(SYS_capget, &header, capabilities);
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (!(capabilities[0].effective & 1 << CAP_IPC_LOCK) && pinned_bytes + bytes > limit.rlim_cur)
    return limit.rlim_cur ? ENOMEM : EPERM;
  return pinned_bytes += bytes, 0;
}
void standin::unpin(uint64_t bytes) { pinned_bytes -= bytes; }

int standin::query_port(ibv_context* context, uint8_t number, ibv_port_attr* out, size_t size) {
  const std::string port = nic_of(context).port(number), layer = read_file(port + "/link_layer"),
                    rate = read_file(port + "/rate");
  if (!exists(port)) return EINVAL;
  ibv_port_attr a = {};
  a.state = ibv_port_state(read_number(port + "/state"));
  a.phys_state = read_number(port + "/phys_state");
  a.lid = read_number(port + "/lid");
  a.sm_lid = read_number(port + "/sm_lid");
  a.link_layer = layer == "InfiniBand" ? IBV_LINK_LAYER_INFINIBAND : layer == "Ethernet" ? IBV_LINK_LAYER_ETHERNET : 0;
  a.flags = layer == "Ethernet" ? IBV_QPF_GRH_REQUIRED : 0;
  const std::string interface = read_file(port + "/gid_attrs/ndevs/0");
  a.max_mtu = IBV_MTU_4096;
  a.active_mtu =
      layer == "Ethernet" && read_number("/sys/class/net/" + interface + "/mtu") < 4200 ? IBV_MTU_1024 : IBV_MTU_4096;
  a.gid_tbl_len = list_directory(port + "/gids").size();
  a.pkey_tbl_len = list_directory(port + "/pkeys").size();
  a.max_msg_sz = 1 << 30;
  a.active_width = contains(rate, "(1X") ? 1 : contains(rate, "(2X") ? 16 : 2;
  const char* speeds[] = {"SDR", "DDR", "QDR", "FDR10", "FDR)", "EDR", "HDR", "NDR"};
  a.active_speed = 128;
  for (int i = 0; i < 8; ++i)
    if (contains(rate, speeds[i])) a.active_speed = 1 << i;
  memcpy(out, &a, std::min(size, sizeof a));
  return 0;
}

int standin::read_gid(ibv_context* context, uint32_t number, uint32_t index, ibv_gid_entry* out) {
  const std::string port = nic_of(context).port(number), i = std::to_string(index);
  *out = {{}, index, number, IBV_GID_TYPE_IB, 0};
  if (inet_pton(AF_INET6, read_file(port + "/gids/" + i).c_str(), out->gid.raw) != 1) return EINVAL;
  if (!out->gid.global.subnet_prefix && !out->gid.global.interface_id) return ENODATA;
  if (read_file(port + "/link_layer") != "Ethernet") return 0;
  out->gid_type =
      contains(read_file(port + "/gid_attrs/types/" + i), "v2") ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
  out->ndev_ifindex = read_number("/sys/class/net/" + read_file(port + "/gid_attrs/ndevs/" + i) + "/ifindex");
  return 0;
}

// Devices

ibv_device** ibv_get_device_list(int* count) {
  if (count) *count = 0;
  if (int error = inject(__func__)) return fail(error);
  if (!loaded("ib_core") && !exists("/sys/class/infiniband_verbs")) return fail(ENOSYS);
  const Lock lock;
  if (nics.empty())
    for (const std::string& entry : list_directory("/sys/class/infiniband_verbs")) {
      Nic nic = {{{}, IBV_NODE_CA, IBV_TRANSPORT_IB}};
      snprintf(nic.dev_name, sizeof nic.dev_name, "%s", entry.c_str());
      snprintf(nic.dev_path, sizeof nic.dev_path, "/sys/class/infiniband_verbs/%s", nic.dev_name);
      snprintf(nic.name, sizeof nic.name, "%s", read_file(std::string(nic.dev_path) + "/ibdev").c_str());
      snprintf(nic.ibdev_path, sizeof nic.ibdev_path, "/sys/class/infiniband/%s", nic.name);
      nic.provider = provider_of(nic);
      if (nic.provider == "efa") nic.node_type = IBV_NODE_UNSPECIFIED, nic.transport_type = IBV_TRANSPORT_UNSPECIFIED;
      if (exists(node_of(&nic)) && exists("/etc/libibverbs.d/" + nic.provider + ".driver")) nics.push_back(nic);
    }
  auto** list = new ibv_device*[nics.size() + 1]();
  std::transform(nics.begin(), nics.end(), list, [](Nic& nic) { return &nic; });
  if (count) *count = nics.size();
  return list;
}

void ibv_free_device_list(ibv_device** list) {
  inject(__func__);
  delete[] list;
}
ibv_context* ibv_open_device(ibv_device* device) {
  if (int error = inject(__func__, {nullptr, device->name})) return fail(error);
  const int fd = open(node_of(device).c_str(), O_RDWR | O_CLOEXEC), error = errno;
  if (fd < 0) return sleep(5), fail(error);  // the real library waits for udev to offer another name
  auto* extended = new verbs_context{.sz = sizeof(verbs_context), .context = {device, {}, fd, -1, 1}};
  extended->query_port = [](ibv_context* context, uint8_t port, ibv_port_attr* out, size_t size) {
    const int error = inject_on("ibv_query_port", context);
    return error ? error : query_port(context, port, out, size);
  };
  extended->context.ops.post_send = post_send;
  extended->context.ops.poll_cq = poll_cq;
  extended->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
  return &extended->context;
}

int ibv_close_device(ibv_context* context) {
  if (int error = inject_on(__func__, context)) return errno = error, -1;
  close(context->cmd_fd);
  return delete verbs_get_ctx(context), 0;
}

int ibv_query_port(ibv_context* context, uint8_t port, _compat_ibv_port_attr* out) {
  return verbs_get_ctx(context)->query_port(context, port, reinterpret_cast<ibv_port_attr*>(out),
                                            offsetof(ibv_port_attr, port_cap_flags2));
}

int ibv_query_gid(ibv_context* context, uint8_t port, int index, ibv_gid* out) {
  if (int error = inject_on(__func__, context)) return errno = error, -1;
  ibv_gid_entry entry;
  if (read_gid(context, port, index, &entry) == EINVAL) return errno = EINVAL, -1;
  return *out = entry.gid, 0;
}

int ibv_query_pkey(ibv_context* context, uint8_t port, int index, __be16* out) {
  if (int error = inject_on(__func__, context)) return errno = error, -1;
  const std::string path = nic_of(context).port(port) + "/pkeys/" + std::to_string(index);
  return exists(path) ? (*out = htons(read_number(path)), 0) : -1;
}
// Memory

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  if (int error = inject_on(__func__, context)) return fail(error);
  return new Domain{{context}, 0};
}

int ibv_dealloc_pd(ibv_pd* pd) {
  if (int error = inject_on(__func__, pd->context)) return error;
  const Lock lock;
  auto* domain = static_cast<Domain*>(pd);
  return domain->users ? EBUSY : (delete domain, 0);
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* pointer, size_t length, int access) {
  const uint64_t address = reinterpret_cast<uint64_t>(pointer), page = getpagesize();
  std::unique_lock lock(memory().mutex);
  const Allocation* found = find_allocation(address, length);
  const Where where = place(pd, found, found ? "peermem" : "host");
  const bool pinnable = found && found->rdma_capable && found->gpu->allows_rdma;
  lock.unlock();
  const int injected = inject("ibv_reg_mr", where);
  lock.lock();
  if (int error = check_access(nic_of(pd->context), access)) return fail(error);
  if (!length || address + length < address) return fail(EINVAL);
  const uint64_t pinned = round_up(address % page + length, page);
  if (int error = pin(pinned)) return fail(error);
  const bool claimed = pinnable && peer_client_serves(nic_of(pd->context)) && fits_bar1(*where.gpu, length);
  int error = claimed || (readable(address) && readable(address + length - 1)) ? injected : EFAULT;
  if (!error && claimed && topology_refused()) error = refused_topology;
  if (error) return unpin(pinned), fail(error);
  return add_region(
      pd, address, length,
      {{}, address, pinned, claimed ? bytes_at(address) : static_cast<char*>(pointer), unsigned(access), where});
}
ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access) {
  const Nic& nic = nic_of(pd->context);
  if (nic.provider != "mlx5" && nic.provider != "efa" && nic.provider != "irdma" && nic.provider != "bnxt_re")
    return fail(EOPNOTSUPP);
  const std::string symbols = read_file("/proc/kallsyms");  // a masked file says nothing
  if (!symbols.empty() && !contains(symbols, " ib_umem_dmabuf_get")) return fail(EPROTONOSUPPORT);
  struct stat status;
  const bool is_open = fstat(fd, &status) == 0;
  std::unique_lock lock(memory().mutex);
  const Export* found =
      is_open && memory().exports.contains(status.st_ino) ? &memory().exports[status.st_ino] : nullptr;
  const Where where = place(pd, found ? &found->allocation : nullptr, found ? "dmabuf" : "");
  lock.unlock();
  if (int error = inject(__func__, where)) return fail(error);
  lock.lock();
  if ((offset ^ iova) % getpagesize()) return fail(EINVAL);
  if (int error = check_access(nic, access)) return fail(error);
  if (!is_open) return fail(EBADF);
  if (!found || !length || offset > found->size || length > found->size - offset) return fail(EINVAL);
  if (topology_refused()) return fail(refused_topology);
  if (!fits_bar1(*where.gpu, length)) return fail(ENOMEM);
  return add_region(pd, offset, length, {{}, iova, 0, bytes_at(found->address + offset), unsigned(access), where});
}

int ibv_dereg_mr(ibv_mr* mr) {
  const Region& region = *static_cast<Region*>(mr);
  if (int error = inject(__func__, region.where)) return error;
  const Lock lock;
  if (region.where.gpu) region.where.gpu->bar1_used -= bar1_needed(region.length);
  unpin(region.pinned);
  --static_cast<Domain*>(region.pd)->users;
  const uint32_t key = region.handle;
  return regions.erase(key), 0;
}
