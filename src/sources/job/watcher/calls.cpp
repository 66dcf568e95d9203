#include "sources/job/watcher/calls.hpp"

#include <infiniband/verbs.h>

#include <utility>

#include "sources/job/watcher/cuda.hpp"
#include "sources/job/watcher/process.hpp"

// The linker's names for the two ends of the watcher's own code.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _etext[];  // NOLINT(*-reserved-identifier, cert-*)

namespace gdr::watcher {
namespace {

// Every watched call takes at most seven arguments, each an integer or a pointer.
using Arguments = std::array<Word, 7>;
using Function = Word(Word, Word, Word, Word, Word, Word, Word);

// A process may load several copies of a library, since Python's wheels bring their own.
struct WatchedLibrary {
  const link_map* object;
  Word start;
  Word end;
  std::array<Word, call_names.size()> originals;
};
constexpr std::size_t most_libraries = 8;
std::array<WatchedLibrary, most_libraries> libraries;

// The beginning of rdma-core's ibv_mr_init_attr, which older headers lack.
struct RegionRequest {
  static constexpr std::uint64_t has_fd = 4;

  std::size_t length;
  int access;
  std::uint64_t comp_mask;
  std::uint64_t iova;
  Word address;
  int fd;
};

// The latest registration, until the process connects.
Word newest_region = 0;
Entry* newest_entry = nullptr;

std::uint64_t hash_of(const Event& event, std::string_view nic) {
  std::uint64_t hash = 0;
  const auto mix = [&](auto value) {
    hash = (hash ^ static_cast<std::uint64_t>(value)) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  };
  const auto mix_all = [&](auto... values) { (mix(values), ...); };
  mix_all(event.caller, event.error, event.cuda_device, event.gid_index, event.call, event.act, event.memory,
          event.port);
  for (const char letter : nic) mix(letter);
  return hash == 0 ? 1 : hash;
}

void fill(Entry& entry, Header& header, const Event& event, std::string_view nic) {
  entry.event = event;
  entry.gpu = pci_address_of(event.cuda_device);
  entry.library = object_name_at(event.caller);
  copy_text(entry.nic, nic);
  if (event.error != 0) describe_limits(header);
  atomic(entry.complete) = 1;
  ++atomic(header.entries_used);
}

// Counts the event in an open-addressed hash table. Null where there is no room.
Entry* record(const Event& event, const ibv_device* device) {
  Table* table = own_table();
  if (!table) return nullptr;
  if (event.act == Act::connect && event.error == 0) ++atomic(table->header.connections);
  const std::string_view nic = device ? device->name : "";
  const std::uint64_t hash = hash_of(event, nic);
  for (std::size_t step = 0; step < table->entries.size(); ++step) {
    Entry& entry = table->entries[(hash + step) % table->entries.size()];
    std::uint64_t found = 0;
    if (atomic(entry.hash).compare_exchange_strong(found, hash)) {
      fill(entry, table->header, event, nic);
    } else if (found != hash) {
      continue;
    }
    ++atomic(entry.calls);
    return &entry;
  }
  atomic(table->header.flags) |= lost_calls;
  return nullptr;
}

void record_registration(Event event, Act act, Word domain, Word address, Word region) {
  event.act = act;
  identify_memory(address, event);
  atomic(newest_entry) = record(event, as<ibv_pd>(domain)->context->device);
  atomic(newest_region) = region;
}

// Libraries pass no file at all to learn whether the kernel has dma-buf.
void record_import(const Event& event, Act act, Word domain, Word address, Word fd, Word region) {
  if (static_cast<int>(fd) >= 0) record_registration(event, act, domain, address, region);
}

void record_request(const Event& event, Word domain, const RegionRequest& request, Word region) {
  if ((request.comp_mask & RegionRequest::has_fd) != 0) {
    record_import(event, Act::register_dmabuf, domain, request.iova, request.fd, region);
  } else {
    record_registration(event, Act::register_pointer, domain, request.address, region);
  }
}

// Libraries register GPU memory and free it at once, to learn whether they can.
void record_release(Word region) {
  if (atomic(newest_region).exchange(0) != region) return;
  Entry* entry = atomic(newest_entry);
  Table* table = own_table();
  if (entry && table && atomic(table->header.connections) == 0) ++atomic(entry->trials);
}

void record_connection(Event event, const ibv_context* context, const ibv_ah_attr* path) {
  event.act = Act::connect;
  event.cuda_device = current_cuda_device();
  if (path) event.port = path->port_num;
  if (path && path->is_global) event.gid_index = path->grh.sgid_index;
  record(event, context ? context->device : nullptr);
}

void record_failed_set_up(Event event, const ibv_device* device) {
  if (event.error == 0) return;
  event.act = Act::set_up;
  record(event, device);
}

// UCX and NVSHMEM connect mlx5's queue pairs with the firmware's command INIT2RTR_QP, whose number comes first.
bool is_connect_command(Word command, Word size) {
  return size >= 2 && as<const std::uint8_t>(command)[0] == 0x05 && as<const std::uint8_t>(command)[1] == 0x03;
}

void observe(const Event& event, const Arguments& given, Word result) {
  constexpr Word data_direct_flag = 1;
  switch (event.call) {
    case Call::reg_mr:
    case Call::reg_mr_iova:
    case Call::reg_mr_iova2: return record_registration(event, Act::register_pointer, given[0], given[1], result);
    case Call::reg_mr_ex: return record_request(event, given[0], *as<const RegionRequest>(given[1]), result);
    case Call::reg_dmabuf_mr: return record_import(event, Act::register_dmabuf, given[0], given[3], given[4], result);
    case Call::mlx5_reg_dmabuf_mr: {
      const Act act = (given[6] & data_direct_flag) != 0 ? Act::register_data_direct : Act::register_dmabuf;
      return record_import(event, act, given[0], given[3], given[4], result);
    }
    case Call::dereg_mr: return record_release(given[0]);
    case Call::open_device: describe_process(); return record_failed_set_up(event, as<ibv_device>(given[0]));
    case Call::create_cq: return record_failed_set_up(event, as<ibv_context>(given[0])->device);
    case Call::create_qp: return record_failed_set_up(event, as<ibv_pd>(given[0])->context->device);
    case Call::create_ah: return record_connection(event, as<ibv_pd>(given[0])->context, as<ibv_ah_attr>(given[1]));
    case Call::modify_qp:
      if ((given[2] & IBV_QP_AV) == 0) return;
      return record_connection(event, as<ibv_qp>(given[0])->context, &as<ibv_qp_attr>(given[1])->ah_attr);
    case Call::devx_modify:
      if (is_connect_command(given[1], given[2])) record_connection(event, nullptr, nullptr);
  }
}

// Most calls return a pointer and set errno. The others return the errno, or -1 with errno set.
int error_of(Call call, Word result, int errno_value) {
  const int stated = errno_value != 0 ? errno_value : EIO;
  const bool returns_number = call == Call::dereg_mr || call == Call::modify_qp || call == Call::devx_modify;
  if (!returns_number) return result != 0 ? 0 : stated;
  const int number = static_cast<int>(result);
  return number < 0 ? stated : number;
}

// One watched call may be made of another, as ibv_reg_mr is of ibv_reg_mr_iova2. Only the outer one counts.
bool is_inner_call(const WatchedLibrary& library, Word caller) {
  const bool from_wrapper = caller >= Word(__ehdr_start) && caller < Word(_etext);
  return from_wrapper || (caller >= library.start && caller < library.end);
}

[[gnu::noinline]] Word call_and_observe(const WatchedLibrary& library, Call call, Word caller, const Arguments& given) {
  Function* original = as<Function>(library.originals[static_cast<std::size_t>(call)]);
  const Word result = original(given[0], given[1], given[2], given[3], given[4], given[5], given[6]);
  if (is_inner_call(library, caller) || !process.errno_location) return result;
  int& jobs_errno = *process.errno_location();
  const int errno_value = jobs_errno;
  observe({.caller = caller, .error = error_of(call, result, errno_value), .call = call}, given, result);
  jobs_errno = errno_value;
  return result;
}

// There is one for each call of each library.
template <std::size_t number>
Word wrapper(Word a, Word b, Word c, Word d, Word e, Word f, Word g) {
  return call_and_observe(libraries[number / call_names.size()], static_cast<Call>(number % call_names.size()),
                          Word(__builtin_return_address(0)), {a, b, c, d, e, f, g});
}

template <std::size_t... numbers>
constexpr std::array<Function*, sizeof...(numbers)> make_wrappers(std::index_sequence<numbers...> /*unused*/) {
  return {wrapper<numbers>...};
}
constexpr auto wrappers = make_wrappers(std::make_index_sequence<most_libraries * call_names.size()>());

}  // namespace

void watch_calls(const link_map& library) {
  std::size_t place = 0;
  while (place < libraries.size() && libraries[place].object) ++place;
  if (place == libraries.size()) {
    atomic(process.flags) |= lost_calls;
    return;
  }
  WatchedLibrary& watched = libraries[place];
  watched.object = &library;
  watched.start = library.l_addr;
  watched.end = Word(library.l_ld);  // the dynamic section follows the code
  const Redirection redirection(library);
  for (std::size_t call = 0; call < call_names.size(); ++call) {
    redirection.replace(call_names[call], Word(wrappers[place * call_names.size() + call]), watched.originals[call]);
  }
}

// The originals stay, since at exit other threads may still make calls.
void stop_watching_calls(const link_map& library) {
  for (WatchedLibrary& watched : libraries) {
    if (watched.object == &library) watched.object = nullptr;
  }
}

}  // namespace gdr::watcher
