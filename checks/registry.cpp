#include "checks/gpu/order.hpp"
#include "checks/kernel_log/order.hpp"
#include "checks/libraries/order.hpp"
#include "checks/nic/order.hpp"
#include "checks/path/order.hpp"
#include "checks/proof/order.hpp"
#include "checks/routes/order.hpp"

namespace gdr {
namespace {

// Of independent faults, the first in this order is the root cause.
std::vector<Check> checks_in_order() {
  using namespace checks;
  using Subject = std::span<const Check* const>;
  std::vector<Check> all;
  for (const Subject subject : std::initializer_list<Subject>{gpu_order, nic_order, path_order, routes_order,
                                                              proof_order, libraries_order, kernel_log_order}) {
    for (const Check* check : subject) all.push_back(*check);
  }
  return all;
}

}  // namespace

const std::vector<Check>& registry() {
  static const std::vector<Check> all = checks_in_order();
  return all;
}

}  // namespace gdr
