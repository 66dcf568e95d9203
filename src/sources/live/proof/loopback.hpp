#pragma once

#include "os/drivers/adapter.hpp"
#include "sources/live/proof/transfer.hpp"

namespace gdr {

// An endpoint that is connected to itself, and so moves bytes between two buffers of one NIC. It connects when it is
// first used, and again after each failure.
class Loopback {
 public:
  Loopback(Adapter& adapter, Path path) : adapter_(adapter), path_(std::move(path)) {}

  // Moves a fresh pattern and compares it, filling and reading each buffer without the NIC. A failed call of the NIC's
  // is part of the result; one of CUDA's is thrown as CallFailed.
  Attempt move_and_compare(const Registered& from, const Registered& to, Seconds patience);
  // Mb/s from about 60 ms of transfers, or nothing if one fails. Throws CallFailed.
  std::optional<std::int64_t> measure_rate(const Registered& from, const Registered& to, Seconds patience);

 private:
  void connect_if_needed();
  Transfer copy_of(const Registered& from, const Registered& to, unsigned repeats) const;

  Adapter& adapter_;
  Path path_;
  std::unique_ptr<Endpoint> endpoint_;
  bool usable_ = false;
};

}  // namespace gdr
