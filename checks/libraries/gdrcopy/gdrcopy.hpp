#pragma once

#include "gdr/library.hpp"

namespace gdr {

namespace soname {
constexpr const char* gdrcopy = "libgdrapi.so.2";
}  // namespace soname

constexpr std::string_view gdrcopy_step = "gdrcopy";
// Writes GPU memory through libgdrapi and reads it with CUDA, then the other way round. Records a LibraryAttempt.
void run_gdrcopy(Channel& channel, const LibraryTask& task);

}  // namespace gdr
