// What a number means, by the call that gave it.
#include <cerrno>
#include <cstring>

#include "explain/rules.hpp"
#include "gdr/base/errno_names.hpp"
#include "gdr/base/numbers.hpp"

namespace gdr {
namespace {

constexpr int highest_errno = 133;

// As glibc words them, in lower case.
const std::vector<std::pair<int, std::string>>& errno_phrases() {
  static const auto phrases = [] {
    std::vector<std::pair<int, std::string>> all;
    for (int number = highest_errno; number > 0; --number) {
      if (!errno_name(number).empty()) all.emplace_back(number, lower(std::strerror(number)));
    }
    // "No such device or address" before "No such device".
    std::ranges::stable_sort(all, std::greater(), [](const auto& phrase) { return phrase.second.size(); });
    return all;
  }();
  return phrases;
}

std::optional<int> number_after(std::string_view text, std::initializer_list<std::string_view> labels) {
  for (const std::string_view label : labels) {
    const auto at = text.find(label);
    if (at == text.npos) continue;
    std::string_view rest = text.substr(at + label.size());
    rest.remove_prefix(std::min(rest.find_first_not_of(" =-"), rest.size()));
    const auto number = parse_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
    if (number && *number < 1000) return static_cast<int>(*number);
  }
  return std::nullopt;
}

std::optional<int> errno_in(std::string_view text) {
  for (const auto& [number, phrase] : errno_phrases()) {
    if (contains(text, phrase)) return number;
  }
  return number_after(text, {"errno", "error", "rc:", "ret:", "ret =", "failed with"});
}

// "error 4,", "status=4", "status=IBV_WC_LOC_PROT_ERR(4)", "status 4:", "status-local protection error (4)".
std::optional<int> status_in(std::string_view text) {
  if (const auto plain = number_after(text, {"with error", "status"})) return plain;
  return number_after(text.substr(std::min(text.find("status"), text.size())), {"(", ")"});
}

}  // namespace

const std::vector<Meaning>& meanings() {
  using enum Code;
  using enum Call;
  static const std::vector<Meaning> table{
      {register_pointer,
       EFAULT,
       {peermem_not_loaded, peermem_api_missing, gpu_unsupported, vgpu_rdma_off, vmm_registration_failed,
        bar1_exhausted, nic_unsupported},
       "EFAULT from ibv_reg_mr: nothing claimed the GPU pointer. If the node has only dma-buf, the program must use "
       "that."},
      {register_pointer, ENOMEM, {memlock_low}, "ENOMEM from ibv_reg_mr: more would be pinned than the limit allows."},
      {register_pointer, EPERM, {memlock_low}, "EPERM from ibv_reg_mr: the limit on locked memory is 0."},
      {register_pointer,
       errno_refused_by_driver,
       {topology_refused},
       "Errno 524 from ibv_reg_mr comes from the NVIDIA driver."},
      {register_pointer,
       EINVAL,
       {registration_failed, vmm_registration_failed},
       "EINVAL from a registration: its flags or its range are wrong, or the library is too old for this path."},
      {register_pointer,
       Meaning::any,
       {peermem_not_loaded, gpu_unsupported, memlock_low, peermem_api_missing, bar1_exhausted, registration_failed},
       "The line does not say enough to tell these apart."},
      {register_dmabuf,
       EPROTONOSUPPORT,
       {dmabuf_kernel_unsupported},
       "Errno 93 comes from the host's ib_uverbs, before the GPU is looked at."},
      {register_dmabuf, ENOTTY, {dmabuf_kernel_unsupported}, "ENOTTY: the kernel has no verbs ioctl interface."},
      {register_dmabuf,
       EOPNOTSUPP,
       {dmabuf_nic_unsupported, nic_unsupported},
       "Errno 95 comes from the NIC's provider or driver."},
      {register_dmabuf,
       errno_refused_by_driver,
       {topology_refused},
       "Errno 524 from ibv_reg_dmabuf_mr comes from the NVIDIA driver."},
      {register_dmabuf,
       ENOMEM,
       {bar1_exhausted, bar1_small, topology_refused},
       "ENOMEM from ibv_reg_dmabuf_mr is the GPU driver failing to map; it is never memlock."},
      {register_dmabuf, EBADF, {}, ""},  // the wanted answer to the probe with fd -1
      {register_dmabuf,
       Meaning::any,
       {registration_failed, vmm_registration_failed},
       "The dma-buf may be shorter than the range, or misaligned."},
      {list_devices,
       ENOSYS,
       {uverbs_not_loaded, no_rdma_nic},
       "ENOSYS from ibv_get_device_list: no RDMA core is loaded, or sysfs is hidden."},
      {open_device, EIO, {host_loopback_failed}, "EIO from ibv_open_device: the NIC was removed or reset."},
      {open_device,
       ENOENT,
       {uverbs_node_denied, uverbs_node_missing},
       "ENOENT from ibv_open_device: libibverbs also says this of a closed node."},
      {open_device, EACCES, {uverbs_node_denied}, "EACCES from ibv_open_device: the node's mode or owner."},
      {open_device,
       EPERM,
       {uverbs_node_denied},
       "EPERM from ibv_open_device: a device cgroup or another network namespace."},
      {open_device,
       Meaning::any,
       {uverbs_node_denied, uverbs_node_missing, verbs_provider_missing},
       "The device was listed, and did not open."},
      {make_queue, EOPNOTSUPP, {}, ""},  // reliable connections on EFA
      {make_queue,
       Meaning::any,
       {memlock_low, host_loopback_failed},
       "Queues are pinned, so they count against the limit on locked memory."},
      {connect,
       ETIMEDOUT,
       {roce_gid_missing, port_down, host_loopback_failed},
       "ETIMEDOUT from ibv_modify_qp: the peer's GID has no neighbour, as when it is link-local. The GPU plays no "
       "part."},
      {connect,
       ENETUNREACH,
       {roce_gid_missing, port_down},
       "ENETUNREACH from ibv_modify_qp: no route, or the interface is down."},
      {connect,
       ENODEV,
       {roce_gid_missing, port_down},
       "ENODEV from ibv_modify_qp: the GID's interface is not in this network namespace."},
      {connect, ENODATA, {roce_gid_missing}, "ENODATA from ibv_modify_qp: that GID index is empty."},
      {connect,
       Meaning::any,
       {roce_gid_missing, port_down, host_loopback_failed},
       "The address or the port is wrong. The GPU plays no part."},
      {completion,
       4,
       {acs_redirect, iommu_translating, transfer_failed},
       "Status 4 (vendor 81): the NIC could not reach a buffer on this host."},
      {completion,
       11,
       {acs_redirect, iommu_translating, transfer_failed},
       "Status 11: the peer's NIC could not reach its buffer, so look at the peer.",
       Weight::peer_error},
      {completion,
       12,
       {roce_gid_missing, port_down, host_loopback_failed},
       "Status 12: the peer did not answer. Wrong GID, no path between the NICs, or it died first.",
       Weight::peer_error},
      {completion,
       5,
       {transfer_failed},
       "Status 5 only follows an earlier error; look for that one.",
       Weight::follow_on},
      {completion, Meaning::any, {transfer_failed}, "A transfer failed; look at the host on each end."},
      {pin,
       ENOTTY,
       {gdrcopy_version_mismatch, gdrdrv_node_stale},
       "ENOTTY from gdr_pin_buffer: the module does not know the request."},
      {pin, ENOMEM, {bar1_exhausted, bar1_small}, "ENOMEM from pinning GPU pages: BAR1 is full."},
      {pin,
       Meaning::any,
       {gpu_unsupported, vgpu_rdma_off, vmm_registration_failed, cuda_driver_mismatch},
       "The GPU driver would not pin the pages; an unaligned length does that too."},
  };
  return table;
}

const Meaning* meaning_of(Call call, std::string_view rest) {
  const auto find = [](Call wanted, int number) -> const Meaning* {
    const auto found = std::ranges::find_if(
        meanings(), [&](const Meaning& meaning) { return meaning.call == wanted && meaning.number == number; });
    return found == meanings().end() ? nullptr : &*found;
  };
  const int number = (call == Call::completion ? status_in(rest) : errno_in(rest)).value_or(Meaning::any);
  const Call first = call == Call::register_any ? Call::register_pointer : call;
  const Meaning* meaning = find(first, number);
  if (!meaning && call == Call::register_any) meaning = find(Call::register_dmabuf, number);
  if (!meaning) meaning = find(first, Meaning::any);
  return meaning && !meaning->candidates.empty() ? meaning : nullptr;
}

std::optional<int> parse_errno(std::string_view text) {
  std::string word = lower(trim(text));
  for (const std::string_view label : {"unknown error", "errno", "error"}) {
    if (word.starts_with(label)) word = join(split(word.substr(label.size()), " =:"), " ");
  }
  if (const auto number = parse_integer(word); number && *number > -1000 && *number < 1000)
    return static_cast<int>(std::abs(*number));
  if (word == "enotsupp") return errno_refused_by_driver;
  if (word == "enotsup") return EOPNOTSUPP;
  for (const auto& [number, phrase] : errno_phrases()) {
    if (word == phrase || word == lower(errno_name(number))) return number;
  }
  return std::nullopt;
}

}  // namespace gdr
