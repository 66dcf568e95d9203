#include "sources/job/watcher/runtime.hpp"

#include <algorithm>
#include <cerrno>

namespace gdr::watcher {

long raw_system_call(long number, Word a, Word b, Word c, Word d, Word e, Word f) {
#if defined(__x86_64__)
  register Word fourth asm("r10") = d;
  register Word fifth asm("r8") = e;
  register Word sixth asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long call asm("x8") = number;
  register Word first asm("x0") = a;
  register Word second asm("x1") = b;
  register Word third asm("x2") = c;
  register Word fourth asm("x3") = d;
  register Word fifth asm("x4") = e;
  register Word sixth asm("x5") = f;
  asm volatile("svc 0"
               : "+r"(first)
               : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
               : "memory");
  return static_cast<long>(first);
#else
  return -ENOSYS;  // la_version declines on such a machine
#endif
}

// The kernel reads the new signal mask before it rejects the invalid first argument, so nothing changes.
bool cpu_can_read(Word address) {
  constexpr Word mask_size = 8;
  const Word aligned = address - address % mask_size;
  return aligned != 0 && system_call(SYS_rt_sigprocmask, -1, aligned, 0, mask_size) != -EFAULT;
}

void copy_text(std::span<char> to, std::string_view text) {
  const std::size_t size = std::min(text.size(), to.size() - 1);
  for (std::size_t i = 0; i < size; ++i) to[i] = text[i];
  to[size] = '\0';
}

std::string_view file_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

}  // namespace gdr::watcher

// The compiler emits calls to these. The volatile accesses keep it from turning each loop into a call to itself.
extern "C" {

void* memcpy(void* to, const void* from, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) static_cast<volatile char*>(to)[i] = static_cast<const char*>(from)[i];
  return to;
}

void* memset(void* to, int byte, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) static_cast<volatile char*>(to)[i] = static_cast<char>(byte);
  return to;
}

int memcmp(const void* left, const void* right, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    const int difference =
        static_cast<const volatile unsigned char*>(left)[i] - static_cast<const unsigned char*>(right)[i];
    if (difference != 0) return difference;
  }
  return 0;
}

std::size_t strlen(const char* text) {
  std::size_t size = 0;
  while (static_cast<const volatile char*>(text)[size] != '\0') ++size;
  return size;
}
}
