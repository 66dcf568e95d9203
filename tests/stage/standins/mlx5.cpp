// libmlx5.so.1: Data Direct, by which a ConnectX-8 reaches a GPU through a second PCI function beside that GPU.
#include <unistd.h>

#include <algorithm>

#include "verbs.h"

using namespace standin;

namespace {

constexpr int access_data_direct = 1;

bool is_mlx5(ibv_context* context) { return nic_of(context).provider == "mlx5"; }

// The addresses of the first functions of Mellanox's cards with this device id, in order.
std::vector<std::string> cards(const char* device_id) {
  std::vector<std::string> found;
  for (const std::string& address : list_directory("/sys/bus/pci/devices")) {
    const std::string path = "/sys/bus/pci/devices/" + address;
    if (!address.ends_with(".0") || read_file(path + "/device") != device_id) continue;
    if (read_file(path + "/vendor") == "0x15b3") found.push_back(address);
  }
  return found;
}

// The sysfs folder of the NIC's Data Direct function, or nothing. The kernel matches the two by their product data;
// here the nth ConnectX-8 has the nth function.
std::string data_direct_function(const Nic& nic) {
  static const auto& nics = *new std::vector(cards("0x1023"));
  static const auto& functions = *new std::vector(cards("0x2100"));
  std::string card = resolved_name(nic.file("device"));
  card.back() = '0';
  const size_t place = std::ranges::find(nics, card) - nics.begin();
  if (place >= std::min(nics.size(), functions.size())) return "";
  const std::string path = resolved_path("/sys/bus/pci/devices/" + functions[place]);
  return resolved_name(path + "/driver") == "mlx5_ib" ? path : "";
}

// The driver's checks, which come before it looks at the fd.
int check_data_direct(const DmabufRequest& request) {
  if (request.iova % getpagesize() || request.access & IBV_ACCESS_ON_DEMAND) return EOPNOTSUPP;
  return request.importer.empty() ? EINVAL : 0;
}

}  // namespace

extern "C" {

bool mlx5dv_is_supported(ibv_device* device) { return static_cast<Nic*>(device)->provider == "mlx5"; }

// It returns its error, and the path lacks "/sys".
int mlx5dv_get_data_direct_sysfs_path(ibv_context* context, char* out, size_t size) {
  if (const int error = inject(__func__, on_nic(context))) return error;
  if (!is_mlx5(context)) return EOPNOTSUPP;
  const std::string folder = data_direct_function(nic_of(context));
  if (folder.empty()) return ENODEV;
  const std::string path = folder.substr(strlen("/sys"));
  if (path.size() >= size) return ENOSPC;
  memcpy(out, path.c_str(), path.size() + 1);
  return 0;
}

ibv_mr* mlx5dv_reg_dmabuf_mr(ibv_pd* pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access,
                             int mlx5_access) {
  if (!is_mlx5(pd->context)) return fail(EOPNOTSUPP);
  if (!kernel_imports_dmabuf()) return fail(EPROTONOSUPPORT);
  const Nic& nic = nic_of(pd->context);
  const bool direct = mlx5_access & access_data_direct;
  const DmabufRequest request = {.call = __func__,
                                 .route = direct ? "data-direct" : "dmabuf",
                                 .importer = direct ? data_direct_function(nic) : nic.file("device"),
                                 .needs_pcie_mapping = direct,
                                 .offset = offset,
                                 .length = length,
                                 .iova = iova,
                                 .fd = fd,
                                 .access = unsigned(access)};
  int error = mlx5_access & ~access_data_direct ? EINVAL : 0;
  if (!error && direct) error = check_data_direct(request);
  return error ? fail(error) : register_dmabuf(pd, request);
}

}  // extern "C"
