#pragma once

#include <memory>

#include "commands/fabric/protocol/messages.hpp"

namespace gdr::fabric {

using Endpoints = std::vector<std::unique_ptr<Endpoint>>;

// Keeps all endpoints busy with that transfer for so long, and replies with the mean rate or the first failure.
Reply drive(const Endpoints& endpoints, Transfer transfer, Seconds duration, Seconds patience);

}  // namespace gdr::fabric
