#pragma once

#include "gdr/node.hpp"

namespace gdr {

// A bay is the PCIe switches below one root port, where they hold a GPU. Servers repeat one bay several times. All that
// is on no such switch, as everything is in most virtual machines, counts as one more bay, with an empty name.
class Bays {
 public:
  explicit Bays(const Node& node);

  // The name of the bay that holds the function at this address.
  std::string of(std::string_view address) const;
  // By the bay's name. A bay without a GPU is not listed.
  const std::map<std::string, std::vector<const Gpu*>>& gpus() const { return gpus_; }

 private:
  const Node& node_;
  std::map<std::string, std::vector<const Gpu*>> gpus_;
};

}  // namespace gdr
