#pragma once

#include "commands/fabric/protocol/surroundings.hpp"
#include "os/workers/supervisor.hpp"

namespace gdr::fabric {

// GDR_DOCTOR_TOKEN if it is set, else MUNGE where its daemon answers, else the user's key file. Throws a Refusal.
Membership find_membership(const Examination& examination);

// Opens other hosts' MUNGE credentials in a worker, since the daemon can take any time.
class MungeOpener final : public CredentialOpener {
 public:
  explicit MungeOpener(Supervisor& supervisor) : supervisor_(supervisor) {}

  std::optional<std::string> key_in(const std::string& credential) override;

 private:
  Supervisor& supervisor_;
  std::optional<Supervisor::Id> worker_;
  std::optional<std::string> being_opened_;
  std::map<std::string, std::string> keys_;  // by credential
};

}  // namespace gdr::fabric
