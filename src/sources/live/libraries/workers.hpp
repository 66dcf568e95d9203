#pragma once

#include "os/drivers/driver_library.hpp"
#include "sources/live/libraries/libraries.hpp"

// The bodies of the workers that LibraryProofs starts.
namespace gdr {

// What a rank tells its parent. Anything else is NCCL's id for the run, which the parent hands to the other rank.
namespace rank_news {
constexpr std::string_view compared = "compared";
constexpr std::string_view failed = "failed";
}  // namespace rank_news

// One of two ranks that pose as two hosts. Each sends GPU memory to the other and compares what it receives. It tells
// its result, and exits when the parent replies.
[[noreturn]] void run_nccl_rank(Channel& channel, const LibraryTask& task, std::size_t rank, Seconds longest_wait);
// Writes GPU memory through libgdrapi and reads it with CUDA, then the other way round.
void run_gdrcopy(Channel& channel, const LibraryTask& task);

// Records it too. Throws CallFailed.
std::string ask_nccl_version(Channel& channel, const DriverLibrary& library);

}  // namespace gdr
