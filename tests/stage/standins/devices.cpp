// libibverbs.so.1: devices and their ports.
#include <arpa/inet.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "queues.h"

using namespace standin;

namespace {

std::string node_of(const ibv_device* device) { return std::string("/dev/infiniband/") + device->dev_name; }

std::string provider_of(const Nic& nic) {
  const std::string driver = resolved_name(nic.file("device/driver"));
  if (driver.empty()) return std::string(nic.name, 3);  // rxe or siw
  const std::map<std::string, std::string> renamed = {
      {"mlx5_core", "mlx5"}, {"mlx4_core", "mlx4"}, {"bnxt_en", "bnxt_re"}, {"ice", "irdma"}, {"hfi1", "hfi1verbs"}};
  return renamed.contains(driver) ? renamed.at(driver) : driver;
}

Nic describe_nic(const std::string& uverbs) {
  Nic nic = {{.node_type = IBV_NODE_CA, .transport_type = IBV_TRANSPORT_IB}};
  snprintf(nic.dev_name, sizeof nic.dev_name, "%s", uverbs.c_str());
  snprintf(nic.dev_path, sizeof nic.dev_path, "/sys/class/infiniband_verbs/%s", nic.dev_name);
  snprintf(nic.name, sizeof nic.name, "%s", read_file(std::string(nic.dev_path) + "/ibdev").c_str());
  snprintf(nic.ibdev_path, sizeof nic.ibdev_path, "/sys/class/infiniband/%s", nic.name);
  nic.provider = provider_of(nic);
  if (nic.provider == "efa") {
    nic.node_type = IBV_NODE_UNSPECIFIED;
    nic.transport_type = IBV_TRANSPORT_UNSPECIFIED;
  }
  return nic;
}

// The real library leaves out a device without a node, and one whose kernel ABI no installed provider knows.
std::vector<Nic> find_nics() {
  std::vector<Nic> found;
  for (const std::string& uverbs : list_directory("/sys/class/infiniband_verbs")) {
    const Nic nic = describe_nic(uverbs);
    const bool known_abi = read_number(std::string(nic.dev_path) + "/abi_version") == 1;
    const bool has_provider = exists("/etc/libibverbs.d/" + nic.provider + ".driver");
    if (exists(node_of(&nic)) && has_provider && known_abi) found.push_back(nic);
  }
  return found;
}

uint8_t link_layer_of(const std::string& port) {
  const std::string layer = read_file(port + "/link_layer");
  if (layer == "InfiniBand") return IBV_LINK_LAYER_INFINIBAND;
  return layer == "Ethernet" ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_UNSPECIFIED;
}

ibv_mtu roce_mtu(const std::string& port) {
  constexpr uint64_t headers = 96;
  const uint64_t frame = read_number("/sys/class/net/" + read_file(port + "/gid_attrs/ndevs/0") + "/mtu");
  if (frame >= 4096 + headers) return IBV_MTU_4096;
  return frame >= 2048 + headers ? IBV_MTU_2048 : IBV_MTU_1024;
}

// `rate` reads as in sysfs: "400 Gb/sec (4X NDR)".
uint8_t width_code(const std::string& rate) {
  if (contains(rate, "(1X")) return 1;
  return contains(rate, "(2X") ? 16 : 2;
}

uint8_t speed_code(const std::string& rate) {
  const char* const names[] = {"SDR", "DDR", "QDR", "FDR10", "FDR)", "EDR", "HDR"};
  const auto* found = std::ranges::find_if(names, [&](const char* name) { return contains(rate, name); });
  return 1 << (found - std::begin(names));  // NDR and later share the last code
}

uint64_t guid(const std::string& text) {
  unsigned parts[4] = {};
  sscanf(text.c_str(), "%x:%x:%x:%x", &parts[0], &parts[1], &parts[2], &parts[3]);
  uint64_t value = 0;
  for (const unsigned part : parts) value = value << 16 | part;
  return htobe64(value);
}

int query_port_with_faults(ibv_context* context, uint8_t port, ibv_port_attr* out, size_t size) {
  const int error = inject("ibv_query_port", on_nic(context));
  return error ? error : query_port(context, port, out, size);
}

}  // namespace

int standin::query_port(ibv_context* context, uint8_t number, ibv_port_attr* out, size_t size) {
  const std::string port = nic_of(context).port(number);
  if (!exists(port)) return EINVAL;
  const std::string rate = read_file(port + "/rate");
  ibv_port_attr state = {};
  state.state = ibv_port_state(read_number(port + "/state"));
  state.phys_state = read_number(port + "/phys_state");
  state.lid = read_number(port + "/lid");
  state.sm_lid = read_number(port + "/sm_lid");
  state.link_layer = link_layer_of(port);
  const bool ethernet = state.link_layer == IBV_LINK_LAYER_ETHERNET;
  state.flags = ethernet ? IBV_QPF_GRH_REQUIRED : 0;
  state.max_mtu = IBV_MTU_4096;
  state.active_mtu = ethernet ? roce_mtu(port) : IBV_MTU_4096;
  state.gid_tbl_len = list_directory(port + "/gids").size();
  state.pkey_tbl_len = list_directory(port + "/pkeys").size();
  state.max_msg_sz = nic_of(context).provider == "efa" ? efa_longest_send : 1 << 30;
  state.active_width = width_code(rate);
  state.active_speed = speed_code(rate);
  memset(out, 0, size);
  memcpy(out, &state, std::min(size, sizeof state));
  return 0;
}

int standin::read_gid(ibv_context* context, uint32_t number, uint32_t index, ibv_gid_entry* out) {
  const std::string port = nic_of(context).port(number);
  const std::string entry = std::to_string(index);
  *out = {.gid_index = index, .port_num = number, .gid_type = IBV_GID_TYPE_IB};
  if (inet_pton(AF_INET6, read_file(port + "/gids/" + entry).c_str(), out->gid.raw) != 1) return EINVAL;
  if (!out->gid.global.subnet_prefix && !out->gid.global.interface_id) return ENODATA;
  if (link_layer_of(port) == IBV_LINK_LAYER_ETHERNET) {
    const bool routable = contains(read_file(port + "/gid_attrs/types/" + entry), "v2");
    out->gid_type = routable ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
    out->ndev_ifindex = read_number("/sys/class/net/" + read_file(port + "/gid_attrs/ndevs/" + entry) + "/ifindex");
  }
  return 0;
}

uint32_t standin::efa_capabilities(const Nic& nic) {
  const bool first_generation = read_file(nic.file("device/device")) == "0xefa0";
  return setting("efa-caps", {.nic = nic.name}, first_generation ? efa_reads : efa_reads | efa_writes);
}

int ibv_fork_init() { return 0; }

ibv_device** ibv_get_device_list(int* count) {
  if (count) *count = 0;
  if (const int error = inject(__func__)) return fail(error);
  if (!loaded("ib_core") && !exists("/sys/class/infiniband_verbs")) return fail(ENOSYS);
  static auto& nics = *new std::vector<Nic>(find_nics());
  auto** list = new ibv_device*[nics.size() + 1]();
  std::ranges::transform(nics, list, [](Nic& nic) { return &nic; });
  if (count) *count = nics.size();
  return list;
}

void ibv_free_device_list(ibv_device** list) {
  inject(__func__);
  delete[] list;
}

const char* ibv_get_device_name(ibv_device* device) { return device->name; }

ibv_context* ibv_open_device(ibv_device* device) {
  if (const int error = inject(__func__, {.nic = device->name})) return fail(error);
  const int fd = open(node_of(device).c_str(), O_RDWR | O_CLOEXEC);
  if (fd < 0) {
    const int error = errno;
    sleep(5);  // the real library waits for udev to offer another name
    return fail(error);
  }
  auto* extended = new verbs_context{.query_port = query_port_with_faults, .sz = sizeof(verbs_context)};
  ibv_context& context = extended->context;
  context = {.device = device, .cmd_fd = fd, .async_fd = -1, .num_comp_vectors = 1};
  context.ops.post_send = post_send;
  context.ops.post_recv = post_receive;
  context.ops.poll_cq = poll_cq;
  context.abi_compat = __VERBS_ABI_IS_EXTENDED;
  return &context;
}

int ibv_close_device(ibv_context* context) {
  if (const int error = inject(__func__, on_nic(context))) return minus_one_if(error);
  close(context->cmd_fd);
  delete verbs_get_ctx(context);
  return 0;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* out) {
  if (const int error = inject(__func__, on_nic(context))) return error;
  const Nic& nic = nic_of(context);
  *out = {};
  snprintf(out->fw_ver, sizeof out->fw_ver, "%s", read_file(nic.file("fw_ver")).c_str());
  out->node_guid = guid(read_file(nic.file("node_guid")));
  out->sys_image_guid = guid(read_file(nic.file("sys_image_guid")));
  out->vendor_id = read_number(nic.file("device/vendor"));
  out->vendor_part_id = read_number(nic.file("device/device"));
  out->phys_port_cnt = list_directory(nic.file("ports")).size();
  out->max_mr_size = ~uint64_t{0};
  out->max_qp = 131072;
  out->max_qp_wr = longest_work_queue;
  out->max_sge = most_scatter_entries;
  out->max_cqe = longest_completion_queue;
  out->max_qp_rd_atom = most_reads_in_flight;
  out->max_qp_init_rd_atom = most_reads_in_flight;
  return 0;
}

// The exported function fills in the older, shorter structure.
int ibv_query_port(ibv_context* context, uint8_t port, _compat_ibv_port_attr* out) {
  return query_port_with_faults(context, port, reinterpret_cast<ibv_port_attr*>(out),
                                offsetof(ibv_port_attr, port_cap_flags2));
}

// An unused entry is no error here: it reads as zeros.
int ibv_query_gid(ibv_context* context, uint8_t port, int index, ibv_gid* out) {
  if (const int error = inject(__func__, on_nic(context))) return minus_one_if(error);
  ibv_gid_entry entry;
  if (read_gid(context, port, index, &entry) == EINVAL) return minus_one_if(EINVAL);
  *out = entry.gid;
  return 0;
}

int ibv_query_pkey(ibv_context* context, uint8_t port, int index, __be16* out) {
  if (const int error = inject(__func__, on_nic(context))) return minus_one_if(error);
  const std::string path = nic_of(context).port(port) + "/pkeys/" + std::to_string(index);
  if (!exists(path)) return minus_one_if(ENOENT);
  *out = htons(read_number(path));
  return 0;
}

// No event ever comes. NCCL waits for one in a thread of its own.
int ibv_get_async_event(ibv_context* /*context*/, ibv_async_event* /*event*/) {
  while (true) pause();
}
void ibv_ack_async_event(ibv_async_event* /*event*/) {}
const char* ibv_event_type_str(ibv_event_type /*event*/) { return "unknown"; }
