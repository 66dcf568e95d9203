#include <cstdint>
#include <cstdlib>

#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* name = std::getenv("GDR_FUZZ_TARGET");
  static const gdr::fuzz::Target target = gdr::fuzz::targets().at(name ? name : "");
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
