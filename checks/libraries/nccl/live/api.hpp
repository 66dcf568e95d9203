#pragma once

#include <array>
#include <cstddef>

#include "os/drivers/driver_library.hpp"

// The part of nccl.h that is used. It has not changed since NCCL 2.7.
namespace gdr::nccl {

using Result = int;
using Communicator = struct CommunicatorObject*;
using Stream = struct StreamObject*;

struct UniqueId {
  std::array<unsigned char, 128> bytes;
};

constexpr int type_uint8 = 1;

constexpr Symbol<Result(int*)> get_version{"ncclGetVersion"};
constexpr Symbol<Result(UniqueId*)> get_unique_id{"ncclGetUniqueId"};
constexpr Symbol<Result(Communicator*, int ranks, UniqueId, int rank)> init_rank{"ncclCommInitRank"};
constexpr Symbol<Result(Communicator, Result*)> get_async_error{"ncclCommGetAsyncError"};
constexpr Symbol<Result()> group_start{"ncclGroupStart"};
constexpr Symbol<Result()> group_end{"ncclGroupEnd"};
constexpr Symbol<Result(const void*, std::size_t, int type, int peer, Communicator, Stream)> send{"ncclSend"};
constexpr Symbol<Result(void*, std::size_t, int type, int peer, Communicator, Stream)> receive{"ncclRecv"};

// Records it too. Throws CallFailed.
std::string ask_version(Channel& channel, const DriverLibrary& library);

}  // namespace gdr::nccl
