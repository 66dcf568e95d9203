// The watcher: a library that the dynamic loader puts into each process of a job, through LD_AUDIT (see rtld-audit(7)).
// These are the loader's entry points. A process that loads no GPU or RDMA library is never heard of.
#include "sources/job/watcher/calls.hpp"
#include "sources/job/watcher/cuda.hpp"
#include "sources/job/watcher/process.hpp"

namespace gdr::watcher {
namespace {

constexpr unsigned interface_of_glibc_2_35 = 2;

bool has_channel = false;
bool started = false;      // the libraries that the program starts with are all mapped
bool running = false;      // and they are initialised
bool of_interest = false;  // it has loaded a GPU or RDMA library
std::size_t static_tls_left = 0;

// glibc passes these to every constructor.
[[gnu::constructor]] void start(int /*count*/, char** arguments, char** environment) {
  process.arguments = arguments;
  process.first_environment = environment;
  has_channel = find_channel();
}

bool loader_is_safe([[maybe_unused]] unsigned version) {
#if defined(__x86_64__)
  return true;
#elif defined(__aarch64__)
  return version >= interface_of_glibc_2_35;  // earlier ones lose registers in audited calls (glibc bug 26643)
#else
  return false;
#endif
}

std::uint32_t flag_of(std::string_view library) {
  if (library.starts_with("libcuda.so")) return loaded_cuda;
  if (library.starts_with("libnccl") || library.starts_with("librccl")) return loaded_nccl;
  if (library.starts_with("libucp.") || library.starts_with("libucp-")) return loaded_ucx;
  if (library.starts_with("libhsa-runtime")) return loaded_rocm;
  return 0;
}

// A program that uses `environ` has the variable itself, and comes before the C library.
void find_c_library_symbols(const link_map& object, std::string_view name) {
  const bool is_c_library = name == "libc.so.6";
  if (is_c_library) process.errno_location = as<int*()>(address_of(object, "__errno_location"));
  if (process.environment || (object.l_prev && !is_c_library)) return;
  process.environment = as<char**>(address_of(object, "__environ"));
}

// The loader would refuse to start a program whose libraries overrun its reserve.
void reserve_static_tls(const link_map& library) {
  const std::size_t size = static_tls_size(library);
  if (size > static_tls_left) step_aside();
  static_tls_left -= std::min(size, static_tls_left);
}

void note_object(const link_map& object) {
  const std::string_view name = soname_of(object);
  if (!started && object.l_prev) reserve_static_tls(object);
  if (!has_channel) return;
  remember_object(object);
  find_c_library_symbols(object, name);
  const std::uint32_t flag = flag_of(name);
  const bool has_watched_calls = name.starts_with("libibverbs") || name.starts_with("libmlx5");
  if (flag == loaded_cuda) note_cuda_loaded(object);
  if (has_watched_calls) watch_calls(object);
  if (flag == 0 && !has_watched_calls) return;
  atomic(process.flags) |= flag;
  of_interest = true;
  if (running) describe_process();
}

// NCCL looks for its network plugin as it starts, when the job has set its variables. It may be linked into the
// program.
void note_search(std::string_view name) {
  if (!has_channel || !running || !name.starts_with("libnccl-")) return;
  atomic(process.flags) |= loaded_nccl;
  describe_process();
}

}  // namespace
}  // namespace gdr::watcher

using namespace gdr::watcher;

#pragma GCC visibility push(default)

unsigned la_version(unsigned version) {
  // Older loaders may not know the setting that enlarges the reserve.
  constexpr std::size_t usual_static_tls = 1024;
  static_tls_left = version >= interface_of_glibc_2_35 ? added_static_tls : usual_static_tls;
  return loader_is_safe(version) ? std::min(version, interface_of_glibc_2_35) : 0;
}

// It asks for no symbol bindings, so calls that are not watched never pass through the watcher.
unsigned la_objopen(link_map* object, Lmid_t space, uintptr_t* /*cookie*/) {
  if (space == LM_ID_BASE) note_object(*object);
  return 0;
}

char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned origin) {
  if (origin == LA_SER_ORIG) note_search(file_name(name));
  return const_cast<char*>(name);
}

void la_activity(uintptr_t* /*cookie*/, unsigned activity) {
  if (activity == LA_ACT_CONSISTENT) started = true;
  if (activity == LA_ACT_ADD) note_loading_finished();
}

void la_preinit(uintptr_t* /*cookie*/) {
  running = true;
  note_loading_finished();
  if (of_interest) describe_process();
}

// The cookie is the object, unless it was changed.
unsigned la_objclose(uintptr_t* cookie) {
  const link_map& object = *as<link_map>(*cookie);
  note_cuda_unloaded(object);
  stop_watching_calls(object);
  forget_object(object);
  return 0;
}

#pragma GCC visibility pop
