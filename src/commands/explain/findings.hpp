#pragma once

#include "commands/explain/explain.hpp"

// A log's messages as findings, which the one judge can then rule on.
namespace gdr {

// An error fails, and a notice is a note. The finding has the likeliest cause, and is only suspected among several.
Finding finding_of(const Match& match, const std::optional<CommonPeer>& common_peer = {});

// " It can also be a, b or c.", or nothing.
std::string other_causes(const Match& match);

}  // namespace gdr
