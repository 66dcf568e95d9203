#pragma once

#include "checks/libraries/consumer.hpp"
#include "gdr/base/numbers.hpp"

namespace gdr {

// NCCL's path classes, nearest first.
enum class PathClass { loc, nvl, nvb, c2c, pix, pxb, p2c, pxn, phb, sys };
constexpr auto names_of(PathClass /*unused*/) {
  return std::to_array<std::string_view>({"LOC", "NVL", "NVB", "C2C", "PIX", "PXB", "P2C", "PXN", "PHB", "SYS"});
}

// The environment and nccl.conf, read by the rules of the installed NCCL.
class NcclSettings {
 public:
  explicit NcclSettings(const Facts& facts);

  // One that is not installed is taken to be current.
  bool at_least(const Version& version) const { return version_.empty() || version_ >= version; }
  std::optional<Setting> find(const std::string& name) const;
  // The setting, if NCCL reads it as zero (or, with `zero` false, as anything else).
  std::optional<Setting> find_switch(const std::string& name, bool zero) const;
  std::optional<PathClass> level() const;
  bool admits(const Nic& nic) const;
  // What NCCL passes over without a word.
  std::vector<Finding> ignored() const;

 private:
  const Node& node_;
  Version version_;
  std::vector<Setting> settings_;  // the one that wins first
  std::vector<Finding> misspelt_;
};

PathClass nccl_path_class(const Node& node, const Gpu& gpu, const Nic& nic);

}  // namespace gdr
