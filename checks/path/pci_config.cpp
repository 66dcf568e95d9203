#include "checks/path/pci_config.hpp"

#include <linux/pci_regs.h>

#include "base/fields.hpp"
#include "base/numbers.hpp"

namespace gdr {
namespace {

constexpr std::uint32_t no_answer = 0xffffffff;

struct CutShort {};

std::uint32_t dword_at(const ReadDword& read, int offset) {
  const auto value = read(offset & ~3);
  if (!value) throw CutShort{};
  return *value;
}

// Returns false for an offset that was seen before: broken devices have lists that loop.
bool note_offset(Capabilities& found, int offset) {
  if (has(found.offsets, offset)) return false;
  found.offsets.push_back(offset);
  return true;
}

bool has_extended_space(const ReadDword& read, Capabilities& found) {
  const auto byte = [&](int offset) { return static_cast<int>(dword_at(read, offset) >> (offset % 4 * 8) & 0xff); };
  const auto pointer_at = [&](int offset) { return byte(offset) & ~3; };
  if (!(byte(PCI_STATUS) & PCI_STATUS_CAP_LIST)) return false;
  const bool cardbus = (byte(PCI_HEADER_TYPE) & 0x7f) == PCI_HEADER_TYPE_CARDBUS;
  const int list = cardbus ? PCI_CB_CAPABILITY_LIST : PCI_CAPABILITY_LIST;
  bool extended = false;
  for (int at = pointer_at(list); at != 0; at = pointer_at(at + PCI_CAP_LIST_NEXT)) {
    const int id = byte(at);
    if (id == 0xff || !note_offset(found, at)) break;
    extended = extended || id == PCI_CAP_ID_EXP || id == PCI_CAP_ID_PCIX;
  }
  return extended;
}

void walk_extended_space(const ReadDword& read, Capabilities& found) {
  for (int at = PCI_CFG_SPACE_SIZE; at >= PCI_CFG_SPACE_SIZE;) {
    const std::uint32_t header = dword_at(read, at);
    if (header == 0 || header == no_answer || !note_offset(found, at)) break;
    if (PCI_EXT_CAP_ID(header) == PCI_EXT_CAP_ID_ACS) {
      found.acs_control = static_cast<int>(dword_at(read, at + PCI_ACS_CTRL) >> 16);
    }
    at = static_cast<int>(PCI_EXT_CAP_NEXT(header));
  }
}

std::string offset_name(int offset) { return say("{:03x}", offset); }

}  // namespace

Capabilities decode_capabilities(const ReadDword& read) {
  Capabilities found;
  try {
    // A virtual function's ids read as ones too, but not its class.
    found.all_ones = dword_at(read, PCI_VENDOR_ID) == no_answer && dword_at(read, PCI_CLASS_REVISION) == no_answer;
    if (found.all_ones) {
      found.acs_control = Gap::malformed;
    } else if (has_extended_space(read, found)) {
      walk_extended_space(read, found);
    }
  } catch (const CutShort&) {
    if (!found.acs_control.known()) found.acs_control = Gap::denied;
  }
  return found;
}

std::string excerpt_config(const ReadDword& read) {
  Fields fields;
  for (const int size : {PCI_CFG_SPACE_EXP_SIZE, PCI_CFG_SPACE_SIZE, 64, 0}) {
    fields.store("size", size);
    if (size == 0 || read(size - 4)) break;
  }
  decode_capabilities([&](int offset) {
    const auto value = read(offset);
    if (value) fields.set(offset_name(offset), say("{:08x}", *value));
    return value;
  });
  return fields.encode();
}

Capabilities decode_excerpt(std::string_view excerpt) {
  const Fields fields(excerpt);
  return decode_capabilities(
      [&](int offset) -> std::optional<std::uint32_t> { return parse_integer(fields.text(offset_name(offset)), 16); });
}

}  // namespace gdr
