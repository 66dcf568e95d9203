// libnccl.so.2: its version, and no more.
#include <sstream>

#include "node.h"

extern "C" int ncclGetVersion(int* out) {
  if (const int error = standin::inject(__func__)) return error;
  std::istringstream text(standin::library_version("libnccl"));
  *out = 0;
  for (std::string part; getline(text, part, '.');) *out = *out * 100 + std::stoi(part);
  return 0;
}
