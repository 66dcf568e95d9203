// Preloaded, it lets an NCCL that has no code for this GPU make its connections: every kernel is left out.
#include <string.h>

static void* no_module;

void** __cudaRegisterFatBinary(void) { return &no_module; }
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
void __cudaRegisterFunction(void) {}
void __cudaRegisterVar(void) {}
int cudaFuncSetAttribute(void) { return 0; }
int cudaLaunchKernel(void) { return 0; }

int cudaFuncGetAttributes(void* attributes) {
  enum { size_in_cuda_11 = 56 };
  memset(attributes, 0, size_in_cuda_11);
  return 0;
}
