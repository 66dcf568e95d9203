// For LD_AUDIT. It appends the flags of each dma-buf export to the file that $EXPORT_LOG names.
#include <link.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

using Export = int(int* fd, uint64_t address, size_t size, int type, uint64_t flags);
Export* real_export = nullptr;

int logged_export(int* fd, uint64_t address, size_t size, int type, uint64_t flags) {
  const char* path = getenv("EXPORT_LOG");
  FILE* log = path ? fopen(path, "a") : nullptr;
  if (!log || fprintf(log, "%lu\n", flags) < 0 || fclose(log) != 0) abort();
  return real_export(fd, address, size, type, flags);
}

}  // namespace

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(link_map* /*object*/, Lmid_t /*space*/, uintptr_t* /*cookie*/) {
  return LA_FLG_BINDTO | LA_FLG_BINDFROM;
}

uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, uintptr_t* /*from*/, uintptr_t* /*to*/, unsigned* flags,
                       const char* name) {
  if (!(*flags & LA_SYMB_DLSYM) || strcmp(name, "cuMemGetHandleForAddressRange") != 0) return symbol->st_value;
  real_export = reinterpret_cast<Export*>(symbol->st_value);  // NOLINT(performance-no-int-to-ptr)
  return reinterpret_cast<uintptr_t>(logged_export);
}
