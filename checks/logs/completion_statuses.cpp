#include "checks/logs/meanings.hpp"

namespace gdr {

std::span<const CompletionStatus> completion_statuses() {
  static constexpr auto statuses = std::to_array<CompletionStatus>({
      {1, "LOC_LEN_ERR", "local length error"},
      {2, "LOC_QP_OP_ERR", "local QP operation error"},
      {4, "LOC_PROT_ERR", "local protection error"},
      {5, "WR_FLUSH_ERR", "work request flushed error"},
      {6, "MW_BIND_ERR", "memory management operation error"},
      {7, "BAD_RESP_ERR", "bad response error"},
      {8, "LOC_ACCESS_ERR", "local access error"},
      {9, "REM_INV_REQ_ERR", "remote invalid request error"},
      {10, "REM_ACCESS_ERR", "remote access error"},
      {11, "REM_OP_ERR", "remote operation error"},
      {12, "RETRY_EXC_ERR", "transport retry counter exceeded"},
      {13, "RNR_RETRY_EXC_ERR", "RNR retry counter exceeded"},
      {15, "REM_INV_RD_REQ_ERR", "remote invalid RD request"},
      {16, "REM_ABORT_ERR", "aborted error"},
      {19, "FATAL_ERR", "fatal error"},
      {20, "RESP_TIMEOUT_ERR", "response timeout error"},
      {21, "GENERAL_ERR", "general error"},
  });
  return statuses;
}

std::string completion_text(int status) {
  for (const CompletionStatus& known : completion_statuses()) {
    if (known.number == status) return say("status {} ({})", status, known.text);
  }
  return say("status {}", status);
}

}  // namespace gdr
