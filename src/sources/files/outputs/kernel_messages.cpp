// dmesg, with or without -T, -r and -x, and the kernel's lines in a journal or a syslog.
#include "base/numbers.hpp"
#include "checks/gpu/gpu_recovery.hpp"
#include "checks/path/pci.hpp"
#include "sources/files/outputs/output.hpp"

namespace gdr::files {
namespace {

struct KernelMessage {
  std::string_view text;
  std::int64_t seconds = -1;  // after boot
};

// "[  12.345678] text" or "[Thu Dec 31 00:31:14 2026] text"
std::optional<KernelMessage> parse_stamped(std::string_view text) {
  constexpr std::size_t longest_stamp = 40;
  const std::size_t end = text.substr(0, longest_stamp).find(']');
  if (!text.starts_with('[') || end == text.npos) return std::nullopt;
  const std::string_view stamp = text.substr(1, end - 1);
  const std::string_view message = trim(text.substr(end + 1));
  const auto [seconds, fraction] = cut(stamp, '.');
  const auto number = fraction.size() == 6 ? parse_integer(seconds) : std::nullopt;
  // A time since 1970 is a program's own.
  constexpr std::int64_t ten_years = 315'360'000;
  if (number >= 0 && number < ten_years) return KernelMessage{message, *number};
  const bool is_date = stamp.size() > 20 && starts_in_shape(stamp.substr(stamp.size() - 14), " xx:xx:xx xxxx");
  return is_date ? std::optional(KernelMessage{message}) : std::nullopt;
}

std::optional<KernelMessage> parse_kernel_message(std::string_view text) {
  constexpr std::size_t longest_prefix = 120;
  if (starts_in_shape(text, "<x>")) text.remove_prefix(3);
  if (text.starts_with("kern  :")) text = trim(cut(text.substr(7), ':').second);
  if (const auto stamped = parse_stamped(text)) return stamped;
  if (starts_in_shape(text, "xxxx-xx-xxTxx:xx:xx,xxxxxx")) return KernelMessage{cut(text, ' ').second};
  if (text.starts_with("NVRM: ") || starts_in_shape(text, "mlx5_core xxxx:")) return KernelMessage{text};
  constexpr std::string_view tag = " kernel: ";
  const std::size_t at = text.substr(0, longest_prefix).find(tag);
  if (at == text.npos || !contains(text.substr(0, at), ":") || contains(text.substr(0, at), ": ")) return std::nullopt;
  const std::string_view message = text.substr(at + tag.size());
  return parse_stamped(message).value_or(KernelMessage{message});
}

class KernelMessageParser final : public OutputParser {
 public:
  using OutputParser::OutputParser;

  static bool opens(std::string_view text) { return parse_kernel_message(text).has_value(); }

  bool take(const Line& line) override {
    const auto message = parse_kernel_message(line.text);
    if (!message) return false;
    ShownLog& log = shown().log;
    // A syslog spans several boots, of which only the last counts.
    if (message->text.starts_with("Linux version ") && log.first_line.origin == line.origin) log = {};
    if (!log.first_line) log.first_line = {"", line};
    take_boot_fact(message->text, line);
    const std::optional<LogMessage> known = recognise(message->text);
    if (!known && !tells_of_recovery(message->text)) return true;
    log.excerpt.add(say("4,{},{}000000,-;{}", ++log.lines, message->seconds, message->text));
    if (known) take_known_message(*known, message->text, line);
    return true;
  }

 private:
  void take_boot_fact(std::string_view text, const Line& line) {
    ShownLog& log = shown().log;
    if (text.starts_with("Hypervisor detected")) shown().hypervisor = {"", line};
    if (text.starts_with(driver_was_loaded)) log.driver_banner = {text.substr(0, 200), line};
    if (text.starts_with("iommu: Default domain type: "))
      log.iommu_default = {contains(text, "Translated") ? "DMA" : "identity", line};
  }

  void take_known_message(const LogMessage& message, std::string_view text, const Line& line) {
    ShownLog& log = shown().log;
    const std::string device = pci_device_in(text);
    if (message.program->printer != Printer::kernel || log.places.size() >= limits::ticket_entries) return;
    log.places[{message.rule, device}] = line.place();
    // An Xid's address has no function.
    const auto address = parse_pci_address(contains(device, ".") ? device : device + ".0");
    if (address && text.starts_with("NVRM: ")) fill(log.drivers[*address], {"nvidia", line});
    if (address && text.starts_with("mlx5_core ")) fill(log.drivers[*address], {"mlx5_core", line});
  }
};

}  // namespace

constexpr OutputKind kernel_messages = output_kind<KernelMessageParser>();

}  // namespace gdr::files
