#pragma once

#include "commands/explain/explain.hpp"

// What people type in place of a log's line. Each takes text in lower case, and gives nothing where it does not apply.
namespace gdr {

// "93", "efault", "bad address", "error 12", "status 4", "retry_exc_err", "xid 79", "cuda 802", "vendor err 81".
std::optional<Explanation> explain_number(const std::string& text);
// "peermem", "hang", "nccl slow".
std::optional<Explanation> explain_topic(const std::string& text);

}  // namespace gdr
