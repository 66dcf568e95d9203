// ibstat, and ibv_devinfo with or without -v. Both print a block of "label: value" for each device and each port.
#include <arpa/inet.h>

#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "sources/files/outputs/output.hpp"

namespace gdr::files {
namespace {

// "Active" and "PORT_ACTIVE (4)" give "4: ACTIVE". Empty for any other word.
std::string port_state(std::string_view text) {
  const std::string word = replace_all(upper(cut(text, ' ').first), "PORT_", "");
  int number = 0;
  for (const std::string_view state : {"DOWN", "INIT", "ARMED", "ACTIVE"}) {
    ++number;
    if (word.starts_with(state)) return say("{}: {}", number, state);
  }
  return "";
}

// As sysfs writes it; or empty.
std::string full_gid(std::string_view text) {
  in6_addr gid{};
  if (inet_pton(AF_INET6, std::string(text).c_str(), &gid) != 1) return "";
  return join(collect(gid.s6_addr16, [](std::uint16_t group) { return say("{:04x}", ntohs(group)); }), ":");
}

class DeviceParser final : public OutputParser {
 public:
  using OutputParser::OutputParser;

  static bool opens(std::string_view text) { return !device_named_in(text).empty(); }

  bool take(const Line& line) override {
    if (const std::string_view name = device_named_in(line.text); !name.empty()) {
      name_ = name;
      port_ = nullptr;
      fill(start_, {"", line});
      fill(entry_in(shown().devices, name_, line).listed, {name, line});
      if (line.text.starts_with("hca_id")) fill(shown().verbs_work, {"", line});
      return true;
    }
    const auto [label, value] = cut(line.text, ':');
    const std::string name = lower(label);
    const std::string_view port_number = name == "port" ? value : name.starts_with("port ") ? label.substr(5) : "";
    if (const auto number = parse_integer(port_number); number > 0 && number < 256) {
      port_ = &device().ports[static_cast<int>(*number)];
      return true;
    }
    const Stated stated(trim(value).substr(0, 100), line);
    return port_ ? take_port_detail(name, stated) : take_device_detail(name, stated);
  }

  void finish(Extent extent) override {
    if (extent != Extent::part) fill(shown().whole_device_list, start_);
  }

 private:
  static std::string_view device_named_in(std::string_view text) {
    std::string_view name;
    if (text.starts_with("CA '")) name = value_after(text, "'", "'");
    if (text.starts_with("hca_id:")) name = value_after(text, ":");
    return is_plain_name(name) ? name : "";
  }

  ShownDevice& device() const { return shown().devices.at(name_); }

  bool take_device_detail(const std::string& label, Stated stated) {
    if (label == "ca type" || label == "vendor_part_id") {
      const auto id = parse_integer(replace_all(stated.value, "MT", "")).value_or(0);
      stated.value = say("{:04x}", id);
      if (id > 0 && id < 0xffff) shown().identify(device().pci_device, stated, "the model of", name_);
    } else if (label == "firmware version" || label == "fw_ver") {
      fill(device().fw_ver, stated);
    } else if (label == "board_id") {
      shown().identify(device().board_id, stated, "the board of", name_);
    } else {
      return false;
    }
    return true;
  }

  bool take_port_detail(const std::string& label, const Stated& stated) {
    const std::string word(cut(stated.value, ' ').first);
    if (label == "state") {
      if (!port_state(word).empty())
        shown().update(port_->state, derived(stated, port_state(word)), "the state of", name_);
    } else if (label == "physical state" || label == "phys_state") {
      port_->phys_state = derived(stated, "0: " + replace_all(word, "_", ""));
    } else if (label == "link layer" || label == "link_layer") {
      fill(port_->link_layer, derived(stated, word == "IB" ? "InfiniBand" : word));
    } else if (label == "rate") {
      port_->rate = derived(stated, word);
    } else if (label == "active_width") {
      lanes_ = std::strtod(replace_all(word, "X", "").c_str(), nullptr);
    } else if (label == "active_speed") {
      fill(port_->rate, derived(stated, say("{:g}", lanes_ * std::strtod(word.c_str(), nullptr))));
    } else if (label == "sm lid" || label == "sm_lid") {
      if (const auto lid = parse_integer(word)) port_->sm_lid = derived(stated, say("{:#x}", *lid));
    } else if (label == "port guid" && word.size() == 18) {
      const auto group = [&](std::size_t place) { return word.substr(2 + 4 * place, 4); };
      port_->gid_of_guid = derived(stated, full_gid(say("fe80::{}:{}:{}:{}", group(0), group(1), group(2), group(3))));
    } else if (label.starts_with("gid[")) {
      // "GID[  3]: ::ffff:10.0.0.1, RoCE v2"
      const auto index = parse_integer(value_after(label, "[", "]"));
      const auto [address, type] = cut(stated.value, ',');
      const std::string gid = say("{} {}", full_gid(address), trim(type));
      if (index >= 0 && index < 256) port_->gids[static_cast<int>(*index)] = derived(stated, gid);
    } else {
      return false;
    }
    return true;
  }

  Stated start_;
  std::string name_;
  ShownPort* port_ = nullptr;
  double lanes_ = 0;
};

}  // namespace

constexpr OutputKind rdma_devices = output_kind<DeviceParser>();

}  // namespace gdr::files
