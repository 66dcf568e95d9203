#pragma once

#include <array>
#include <optional>
#include <span>

#include "gdr/codes.hpp"

// What an errno, a completion status, a CUDA result or an Xid means. Checks, `fabric` and `explain` all ask here.
namespace gdr {

// Finding codes, likeliest first. It has a fixed size so that tables of them cost nothing at start-up.
class Causes {
 public:
  constexpr Causes() = default;
  constexpr Causes(std::initializer_list<Code> codes) {
    for (const Code code : codes) codes_.at(size_++) = code;
  }

  const Code* begin() const { return codes_.data(); }
  const Code* end() const { return codes_.data() + size_; }
  constexpr bool empty() const { return size_ == 0; }
  Code likeliest() const { return codes_.front(); }

 private:
  std::array<Code, 8> codes_{};
  unsigned size_ = 0;
};

// How much a message says about why a job failed, most first.
enum class Weight {
  error,       // something failed on this host
  peer_error,  // another host failed, or could not be reached
  follow_on,   // it reports that something failed earlier
  notice,      // the program goes on
};
constexpr auto names_of(Weight /*unused*/) {
  return std::to_array<std::string_view>({"error", "peer-error", "follow-on", "notice"});
}

// What a GPU needs before jobs can use it again, by NVIDIA's catalogue of Xids or by the driver's own word.
enum class Remedy { none, reset, reboot };

// Without causes, it is no fault of GPUDirect RDMA. The hint then says what it is instead, or is empty if all is well.
struct Meaning {
  Causes causes;
  std::string_view hint;  // whole sentences that offer causes
  Weight weight = Weight::error;
  Remedy remedy = Remedy::none;
};

// The step that gave a number.
enum class Operation {
  // These give an errno.
  list_devices,
  open_device,
  make_queue,
  connect,  // ibv_modify_qp or ibv_create_ah
  register_host,
  register_pointer,  // ibv_reg_mr, on memory that may be a GPU's
  register_dmabuf,
  register_data_direct,
  register_any,  // the message does not say by which call
  pin,           // GPU pages, for GDRCopy or a peer-memory module
  // These have numbers of their own.
  completion,
  start_cuda,
  xid,
};
constexpr auto names_of(Operation /*unused*/) {
  return std::to_array<std::string_view>({"ibv_get_device_list", "ibv_open_device", "ibv_create_cq or ibv_create_qp",
                                          "ibv_modify_qp", "registering host memory", "ibv_reg_mr", "ibv_reg_dmabuf_mr",
                                          "mlx5dv_reg_dmabuf_mr", "registering memory", "pinning GPU memory",
                                          "a transfer", "CUDA", "the GPU driver"});
}
constexpr bool gives_errno(Operation operation) { return operation < Operation::completion; }
constexpr bool registers_memory(std::optional<Operation> operation) {
  return operation >= Operation::register_host && operation <= Operation::register_any;
}

struct NumberMeaning {
  static constexpr int any_other = -1;

  Operation operation;
  int number;
  Meaning meaning;
};
std::span<const NumberMeaning> number_meanings();

// What the operation's failure means with that number, or with a number that is unknown. Null if nothing is known.
const Meaning* meaning_of(Operation operation, std::optional<int> number);
// The likeliest cause, only where the table has a row for that very number.
std::optional<Code> likeliest_cause(Operation operation, int number);

// A status of a work completion, as libibverbs names and words it.
struct CompletionStatus {
  int number;
  std::string_view name;  // without IBV_WC_
  std::string_view text;
};
std::span<const CompletionStatus> completion_statuses();
// "status 4 (local protection error)"
std::string completion_text(int status);

}  // namespace gdr
