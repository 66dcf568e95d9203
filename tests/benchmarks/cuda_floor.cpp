// The least that any probe must do on the CUDA side: start, make a context, allocate, export, and copy both ways.
#include "os/drivers/cuda_api.hpp"

int main() {
  namespace cu = gdr::cu;
  constexpr std::size_t size = 2U << 20U;
  const gdr::SharedLibrary cuda("libcuda.so.1");
  cu::Device device = 0;
  cu::Context context = nullptr;
  cu::Address address = 0;
  int fd = -1;
  std::array<char, 4096> host{};
  const bool failed =
      !cuda || cuda[cu::init](0) || cuda[cu::device_get](&device, 0) || cuda[cu::retain_context](&context, device) ||
      cuda[cu::set_context](context) || cuda[cu::allocate](&address, size) ||
      cuda[cu::export_range](&fd, address, size, cu::handle_type_dmabuf, 0) ||
      cuda[cu::copy_in](address, host.data(), host.size()) || cuda[cu::copy_out](host.data(), address, host.size());
  return failed ? 1 : 0;
}
