#pragma once

#include "gdr/node.hpp"
#include "os/workers/channel.hpp"

// Workers that only ask. Each records what it learns, and nothing where its library is missing.
namespace gdr {

void survey_gpu(Channel& channel, const Gpu& gpu, const std::string& instance);
void place_instances(Channel& channel, const Strings& uuids);
void list_verbs_devices(Channel& channel);

}  // namespace gdr
