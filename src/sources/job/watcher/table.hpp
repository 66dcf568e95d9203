#pragma once

#include <array>
#include <cstdint>

// What a watched process shares with gdr-doctor: one Table, in a memory file of its own. The process only writes it and
// gdr-doctor only reads it, so neither ever waits for the other.
namespace gdr::watcher {

// Its value is the name of gdr-doctor's abstract socket, followed by a secret of the same length.
constexpr const char* channel_variable = "GDR_DOCTOR_WATCH";
constexpr std::size_t channel_word_size = 32;

// Under any audit library, the loader takes the static thread-local storage of a program's libraries from a small
// reserve. gdr-doctor enlarges the reserve by this many bytes.
constexpr std::size_t added_static_tls = 4096;

enum class Call : std::uint8_t {
  reg_mr,
  reg_mr_iova,
  reg_mr_iova2,
  reg_mr_ex,
  reg_dmabuf_mr,
  mlx5_reg_dmabuf_mr,
  dereg_mr,
  open_device,
  create_cq,
  create_qp,
  modify_qp,
  create_ah,
  devx_modify,
};
inline constexpr std::array call_names{
    "ibv_reg_mr",           "ibv_reg_mr_iova", "ibv_reg_mr_iova2",      "ibv_reg_mr_ex", "ibv_reg_dmabuf_mr",
    "mlx5dv_reg_dmabuf_mr", "ibv_dereg_mr",    "ibv_open_device",       "ibv_create_cq", "ibv_create_qp",
    "ibv_modify_qp",        "ibv_create_ah",   "mlx5dv_devx_obj_modify"};

enum class Act : std::uint8_t { set_up, connect, register_pointer, register_dmabuf, register_data_direct };

// `other` is memory that neither the CPU nor CUDA knows, or a dma-buf whose address the call does not give.
enum class Memory : std::uint8_t { none, host, gpu, gpu_not_for_rdma, other };

using Name = std::array<char, 64>;

// Calls that agree in all of this share an entry.
struct Event {
  std::uint64_t caller = 0;
  std::int32_t error = 0;
  std::int16_t cuda_device = -1;
  std::int16_t gid_index = -1;
  Call call{};
  Act act{};
  Memory memory{};
  std::uint8_t port = 0;
};

struct PciAddress {
  std::int32_t domain = -1;
  std::int32_t bus = 0;
  std::int32_t device = 0;
};

struct Entry {
  std::uint32_t complete;  // set once the rest is written
  std::uint64_t hash;      // 0 while the entry is free
  std::uint64_t calls;
  std::uint64_t trials;  // registrations that were freed at once, before the process had any connection
  Event event;
  PciAddress gpu;
  Name nic;
  Name library;  // empty for the program itself
};

// Bits of Header::flags.
enum Flag : std::uint32_t {
  loaded_cuda = 1,
  loaded_nccl = 2,
  loaded_ucx = 4,
  loaded_rocm = 8,
  lost_calls = 16,
  stepped_aside = 32,  // the program was started again without the watcher
};

struct Header {
  std::int64_t pid;  // in the process's own namespace
  std::uint32_t flags;
  std::uint32_t entries_used;
  std::uint64_t connections;
  std::uint64_t memlock;
  std::uint32_t uid;
  std::uint32_t may_lock_any;
  std::uint32_t environment_size;
  std::uint32_t being_described;
};

struct Table {
  Header header;
  std::array<Entry, 1024> entries;
  std::array<char, std::size_t{256} * 1024> environment;  // as in /proc/PID/environ
};

}  // namespace gdr::watcher
