#pragma once

#include <cstddef>
#include <cstdint>

#include "os/shared_library.hpp"

// The part of ucp.h that is used. UCX reads only the members that a structure's mask names, so each ends with those.
namespace gdr::ucp {

using Status = std::int8_t;
constexpr Status in_progress = 1;
// A call that may not end at once returns null when it has, a negative Status, or a request to ask again.
using Request = void*;
constexpr std::intptr_t last_status = -100;

using Context = struct ContextObject*;
using Worker = struct WorkerObject*;
using Endpoint = struct EndpointObject*;
using Region = struct RegionObject*;
using RemoteKey = struct RemoteKeyObject*;

struct ContextParameters {
  std::uint64_t mask = 1;
  std::uint64_t features = 2;  // remote memory access
};
struct NoParameters {
  std::uint64_t mask = 0;
};
struct EndpointParameters {
  std::uint64_t mask = 1;
  const void* address = nullptr;
};
struct RegionParameters {
  std::uint64_t mask = 3;
  void* address = nullptr;
  std::size_t length = 0;
};
struct RegionAttributes {
  static constexpr int host_memory = 0;

  std::uint64_t mask = 4;
  void* address = nullptr;
  std::size_t length = 0;
  int memory_type = host_memory;
};

// ucp_mem_query has given the kind of memory since this version of the interface.
constexpr unsigned api_major = 1;
constexpr unsigned api_minor = 11;

constexpr Symbol<Status(unsigned, unsigned, const ContextParameters*, const void* config, Context*)> init{
    "ucp_init_version"};
constexpr Symbol<Status(Context, const RegionParameters*, Region*)> map{"ucp_mem_map"};
constexpr Symbol<Status(Region, RegionAttributes*)> query{"ucp_mem_query"};
constexpr Symbol<Status(Context, Region, void**, std::size_t*)> pack_key{"ucp_rkey_pack"};
constexpr Symbol<Status(Context, const NoParameters*, Worker*)> create_worker{"ucp_worker_create"};
constexpr Symbol<Status(Worker, void**, std::size_t*)> get_address{"ucp_worker_get_address"};
constexpr Symbol<Status(Worker, const EndpointParameters*, Endpoint*)> create_endpoint{"ucp_ep_create"};
constexpr Symbol<Status(Endpoint, const void*, RemoteKey*)> unpack_key{"ucp_ep_rkey_unpack"};
constexpr Symbol<Request(Endpoint, const void*, std::size_t, std::uint64_t to, RemoteKey, const NoParameters*)> put{
    "ucp_put_nbx"};
constexpr Symbol<Request(Endpoint, const NoParameters*)> flush{"ucp_ep_flush_nbx"};
constexpr Symbol<unsigned(Worker)> progress{"ucp_worker_progress"};
constexpr Symbol<Status(Request)> check_request{"ucp_request_check_status"};

}  // namespace gdr::ucp
