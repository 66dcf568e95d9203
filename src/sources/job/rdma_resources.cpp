#include "sources/job/rdma_resources.hpp"

#include <infiniband/verbs.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>

#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "base/sizes.hpp"
#include "os/file_tree.hpp"
#include "os/netlink.hpp"

namespace gdr {
namespace {

std::string_view attribute_in(std::string_view bytes, int type) {
  const auto found = attributes_in(bytes, type);
  return found.empty() ? "" : found.front();
}

// The attributes of each message of the answer.
std::optional<Strings> dump(int command, std::optional<std::uint32_t> device) {
  struct Request {
    nlmsghdr header;
    nlattr attribute;
    std::uint32_t device;
  };
  const Request request{
      .header = {.nlmsg_len = device ? std::uint32_t{sizeof(Request)} : std::uint32_t{sizeof(nlmsghdr)},
                 .nlmsg_type = static_cast<std::uint16_t>(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command)),
                 .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
      .attribute = {sizeof(nlattr) + sizeof(std::uint32_t), RDMA_NLDEV_ATTR_DEV_INDEX},
      .device = device.value_or(0)};
  const Fd kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA));
  if (!kernel || send(kernel.get(), &request, request.header.nlmsg_len, 0) < 0) return std::nullopt;
  Strings messages;
  std::string buffer(32 * KiB, '\0');
  // The kernel writes each part of a dump while the one before is read, so there is never a reason to wait.
  for (ssize_t size = 0; (size = recv(kernel.get(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0;) {
    for (std::string_view rest(buffer.data(), static_cast<std::size_t>(size)); !rest.empty();) {
      const auto header = value_in<nlmsghdr>(rest);
      if (header.nlmsg_type == NLMSG_ERROR || header.nlmsg_len < sizeof header || header.nlmsg_len > rest.size())
        return std::nullopt;
      const std::string_view payload = rest.substr(sizeof header, header.nlmsg_len - sizeof header);
      if (header.nlmsg_type == NLMSG_DONE) return value_in<int>(payload) < 0 ? std::nullopt : std::optional(messages);
      messages.emplace_back(payload);
      skip_aligned(rest, header.nlmsg_len);
    }
  }
  return std::nullopt;
}

std::optional<std::uint32_t> device_index_of(const std::string& nic) {
  for (const std::string& device : dump(RDMA_NLDEV_CMD_GET, std::nullopt).value_or(Strings())) {
    if (cut(attribute_in(device, RDMA_NLDEV_ATTR_DEV_NAME), '\0').first == nic)
      return value_in<std::uint32_t>(attribute_in(device, RDMA_NLDEV_ATTR_DEV_INDEX));
  }
  return std::nullopt;
}

// A datagram queue pair is ready without any peer.
bool is_connected(std::string_view queue_pair) {
  const int state = value_in<std::uint8_t>(attribute_in(queue_pair, RDMA_NLDEV_ATTR_RES_STATE));
  const int type = value_in<std::uint8_t>(attribute_in(queue_pair, RDMA_NLDEV_ATTR_RES_TYPE));
  return type != IBV_QPT_UD && (state == IBV_QPS_RTR || state == IBV_QPS_RTS);
}

}  // namespace

RdmaResources::Listing RdmaResources::list(const std::string& nic) {
  const auto device = device_index_of(nic);
  const auto resources = [&](int command, int table, int row) -> std::optional<std::vector<Resource>> {
    const auto messages = device ? dump(command, device) : std::nullopt;
    if (!messages) return std::nullopt;
    std::vector<Resource> found;
    for (const std::string& message : *messages) {
      for (const std::string_view entry : attributes_in(attribute_in(message, table), row)) {
        found.push_back({.thread = value_in<int>(attribute_in(entry, RDMA_NLDEV_ATTR_RES_PID)),
                         .bytes = value_in<std::int64_t>(attribute_in(entry, RDMA_NLDEV_ATTR_RES_MRLEN)),
                         .connected = is_connected(entry)});
      }
    }
    return found;
  };
  return {.queue_pairs = resources(RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_QP, RDMA_NLDEV_ATTR_RES_QP_ENTRY),
          .regions = resources(RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MR, RDMA_NLDEV_ATTR_RES_MR_ENTRY)};
}

OpenNic RdmaResources::owned_by(const std::vector<int>& threads, const std::string& nic) {
  if (!listings_.contains(nic)) listings_[nic] = list(nic);
  const Listing& listing = listings_.at(nic);
  const auto is_owned = [&](const Resource& resource) { return has(threads, resource.thread); };
  OpenNic open{.name = nic};
  if (listing.queue_pairs) {
    const std::vector<Resource> owned = filter(*listing.queue_pairs, is_owned);
    open.connections = static_cast<int>(std::ranges::count_if(owned, &Resource::connected));
  }
  if (listing.regions) {
    const std::vector<Resource> owned = filter(*listing.regions, is_owned);
    open.regions = static_cast<int>(owned.size());
    // A region for paging on demand spans the whole address space, and its length reads as negative.
    for (const Resource& region : owned) open.registered_bytes += std::max<std::int64_t>(region.bytes, 0);
  }
  return open;
}

std::optional<std::int64_t> bytes_moved_by(const std::string& nic) {
  constexpr std::int64_t bytes_per_count = 4;
  FileTree tree("");
  const std::string ports = say("/sys/class/infiniband/{}/ports", nic);
  std::optional<std::int64_t> sum;
  for (const std::string& port : words(tree.list(ports).value_or(""))) {
    for (const char* counter : {"port_xmit_data", "port_rcv_data"}) {
      const auto count = parse_integer(trim(tree.read(say("{}/{}/counters/{}", ports, port, counter)).value_or("")));
      if (count && *count < INT64_MAX / 1024) sum = sum.value_or(0) + *count * bytes_per_count;
    }
  }
  return sum;
}

}  // namespace gdr
