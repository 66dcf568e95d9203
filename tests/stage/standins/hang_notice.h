// How a stand-in tells every process of its stage that it is about to hang. It uses libc alone.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

namespace standin {

constexpr const char* hang_notice = "/dev/shm/standin-hangs";

inline void give_notice_of_hang() { mkdir(hang_notice, 0755); }
inline bool something_hangs() { return access(hang_notice, F_OK) == 0; }

}  // namespace standin
