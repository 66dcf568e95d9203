// UCCL, which moves caches and tokens between GPUs.
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr auto uccl_rules = std::to_array({
    by_number("host mr registration failed", register_host),
    by_number("mr registration failed", register_any),
    notice("gpumemgethandleforaddressrange failed*falling back", no_export,
           "UCCL goes on, and now needs a peer-memory module."),
    survived(by_number("ibv_reg_dmabuf_mr failed*will try chunked", register_dmabuf)),
    follow_on("chunked dma-buf registration failed", {registration_failed, bar1_exhausted, dmabuf_kernel_unsupported}),
    failure("not found in verbs device list", no_such_device, name_may_be_wrong),
});

}  // namespace

Family transfer_engine_family() { return {{"UCCL", uccl_rules}}; }

}  // namespace gdr::rules
