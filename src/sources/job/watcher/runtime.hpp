#pragma once

#include <sys/syscall.h>

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

// The watcher links to no C library. A second one would use up the job's thread-local storage, and might not load
// beside an older first one.
namespace gdr::watcher {

using Word = std::uintptr_t;

template <class T>
T* as(Word address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

long raw_system_call(long number, Word a = 0, Word b = 0, Word c = 0, Word d = 0, Word e = 0, Word f = 0);

// Returns the result, or an errno as a negative number. The job's errno is left alone.
template <class... Arguments>
long system_call(long number, Arguments... arguments) {
  return raw_system_call(number, Word(arguments)...);
}

// Asks the kernel, so a bad address gives an answer and no signal.
bool cpu_can_read(Word address);

// Cuts the text to fit, and ends it with a NUL.
void copy_text(std::span<char> to, std::string_view text);
std::string_view file_name(std::string_view path);

template <class T>
std::atomic_ref<T> atomic(T& value) {
  return std::atomic_ref<T>(value);
}

}  // namespace gdr::watcher
