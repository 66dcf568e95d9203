#include "model/setting_excerpts.hpp"

#include "gdr/base/fields.hpp"
#include "gdr/base/limits.hpp"
#include "gdr/base/numbers.hpp"
#include "gdr/model/pci.hpp"

namespace gdr {
namespace {

constexpr auto setting_names = std::to_array<std::string_view>({"NCCL_NET_GDR_LEVEL",
                                                                "NCCL_NET_GDR_READ",
                                                                "NCCL_NET_GDR_C2C",
                                                                "NCCL_DMABUF_ENABLE",
                                                                "NCCL_IB_DISABLE",
                                                                "NCCL_NET",
                                                                "NCCL_IB_HCA",
                                                                "NCCL_IB_DATA_DIRECT",
                                                                "NCCL_TOPO_FILE",
                                                                "NCCL_CONF_FILE",
                                                                "OFI_NCCL_DISABLE_DMABUF",
                                                                "UCX_IB_GPU_DIRECT_RDMA",
                                                                "UCX_CUDA_COPY_DMABUF",
                                                                "UCX_TLS",
                                                                "UCX_NET_DEVICES",
                                                                "UCX_CONFIG_DIR",
                                                                "FI_HMEM",
                                                                "FI_HMEM_DISABLE_P2P",
                                                                "FI_HMEM_CUDA_USE_DMABUF",
                                                                "FI_EFA_USE_DEVICE_RDMA",
                                                                "NVSHMEM_IB_ENABLE_IBGDA",
                                                                "NVSHMEM_IBGDA_NIC_HANDLER",
                                                                "NVSHMEM_IB_DISABLE_DMABUF",
                                                                "MLX5_SCATTER_TO_CQE",
                                                                "CUDA_VISIBLE_DEVICES"});

std::string attribute(std::string_view tag, std::string_view name) {
  const auto at = tag.find(say("{}=\"", name));
  return at == tag.npos ? "" : std::string(cut(tag.substr(at + name.size() + 2), '"').first);
}

}  // namespace

std::string excerpt_environment(const Strings& entries) {
  Fields fields;
  for (const std::string& entry : entries) {
    const auto [name, value] = cut(entry, '=');
    if (has(setting_names, upper(name))) fields.set(std::string(name), value);
    if (is_one_of(name, {"container", "KUBERNETES_SERVICE_HOST", "LD_LIBRARY_PATH"}) && !value.empty())
      fields.set(std::string(name), "set");
  }
  return fields.encode();
}

// Misspelt lines are kept as they are, since the libraries ignore them and users should hear of it.
std::string excerpt_settings(std::string_view text) {
  Strings kept;
  for (const std::string& line : split(text, "\n")) {
    const Strings name = words(upper(without_bom(cut(line, '=').first)));
    if (name.empty() || name[0].starts_with('#') || name[0].starts_with(';')) continue;
    if (name[0].starts_with('[')) {
      kept.emplace_back("[section]");
    } else if (has(setting_names, name.back()) || is_one_of(name[0], {"CPU", "PRODUCT"})) {
      kept.push_back(line);
    }
  }
  return join(kept, "\n");
}

std::optional<std::string> excerpt_topology(std::string_view xml) {
  if (!contains(xml, "<system")) return std::nullopt;
  Fields placements;
  std::string cpu = "-1";
  Strings open;
  while (contains(xml, "<")) {
    xml = cut(xml, '<').second;
    const auto end = xml.find(xml.starts_with("!--") ? "-->" : ">");
    if (end == xml.npos || open.size() > limits::pci_depth) return std::nullopt;
    const std::string_view tag = xml.substr(0, end);
    xml.remove_prefix(end);
    const std::string_view name = tag.substr(0, tag.find_first_of(" \t\r\n"));
    if (name == "cpu") cpu = std::to_string(parse_integer(attribute(tag, "numaid")).value_or(-1));
    if (name == "/pci" && !open.empty()) open.pop_back();
    if (name != "pci") continue;
    const std::string address = parse_pci_address(attribute(tag, "busid")).value_or("?");
    placements.set(address, cpu + " " + join(open, " "));
    if (!tag.ends_with('/')) open.push_back(address);
  }
  return placements.encode();
}

}  // namespace gdr
