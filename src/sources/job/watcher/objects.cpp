#include "sources/job/watcher/objects.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace gdr::watcher {
namespace {

ElfW(Dyn) * dynamic_entry(const link_map& object, ElfW(Sxword) tag) {
  for (ElfW(Dyn)* entry = object.l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry;
  }
  return nullptr;
}

// The loader adds the object's base to these entries, unless their section is read-only.
template <class T>
T* dynamic_table(const link_map& object, ElfW(Sxword) tag) {
  constexpr Word largest_offset = Word{1} << 32;
  const ElfW(Dyn)* entry = dynamic_entry(object, tag);
  if (!entry) return nullptr;
  const Word value = entry->d_un.d_ptr;
  return as<T>(value < object.l_addr && value < largest_offset ? value + object.l_addr : value);
}

// ELF states this only through the hash tables. In GNU's, the last symbol ends the chain of the highest bucket.
std::size_t symbol_count(const link_map& object) {
  if (const auto* hash = dynamic_table<const std::uint32_t>(object, DT_HASH)) return hash[1];
  const auto* hash = dynamic_table<const std::uint32_t>(object, DT_GNU_HASH);
  if (!hash) return 0;
  const std::uint32_t first_hashed = hash[1];
  const std::span buckets(hash + 4 + hash[2] * (sizeof(Word) / sizeof *hash), hash[0]);
  std::uint32_t last = 0;
  for (const std::uint32_t start : buckets) last = std::max(last, start);
  if (last < first_hashed) return first_hashed;
  const std::uint32_t* chains = buckets.data() + buckets.size();
  while (chains[last - first_hashed] % 2 == 0) ++last;
  return last + 1;
}

bool equals(const char* text, std::string_view wanted) {
  for (const char letter : wanted) {
    if (*text++ != letter) return false;
  }
  return *text == '\0';
}

Symbol* find_symbol(const link_map& object, std::string_view name) {
  constexpr ElfW(Half) old_version = 0x8000;
  auto* symbols = dynamic_table<Symbol>(object, DT_SYMTAB);
  const auto* names = dynamic_table<const char>(object, DT_STRTAB);
  const auto* versions = dynamic_table<const ElfW(Half)>(object, DT_VERSYM);
  const std::size_t count = symbols && names ? symbol_count(object) : 0;
  for (std::size_t i = 0; i < count; ++i) {
    Symbol& symbol = symbols[i];
    const bool is_plain = symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC;
    const bool is_default = !versions || (versions[i] & old_version) == 0;
    if (is_plain && is_default && equals(names + symbol.st_name, name)) return &symbol;
  }
  return nullptr;
}

// Empty unless the ELF header lies at the object's base, as linkers put it in a shared library.
std::span<const ElfW(Phdr)> segments_of(const link_map& object) {
  const auto* header = as<const ElfW(Ehdr)>(object.l_addr);
  if (!cpu_can_read(object.l_addr) || std::string_view(as<const char>(object.l_addr), SELFMAG) != ELFMAG) return {};
  const Word first = object.l_addr + header->e_phoff;
  const Word end = first + header->e_phnum * sizeof(ElfW(Phdr));
  if (!cpu_can_read(first) || !cpu_can_read(end - 1)) return {};
  return {as<const ElfW(Phdr)>(first), header->e_phnum};
}

const ElfW(Phdr) * segment_of(const link_map& object, ElfW(Word) type) {
  for (const auto& segment : segments_of(object)) {
    if (segment.p_type == type) return &segment;
  }
  return nullptr;
}

struct KnownObject {
  const link_map* object;  // only compared, since the loader may free it
  Word base;
  Name name;
};
std::array<KnownObject, 4096> known_objects;
std::size_t known_count = 0;

}  // namespace

Word address_of(const link_map& object, std::string_view name) {
  const Symbol* symbol = find_symbol(object, name);
  return symbol ? object.l_addr + symbol->st_value : 0;
}

std::string_view soname_of(const link_map& object) {
  const ElfW(Dyn)* soname = dynamic_entry(object, DT_SONAME);
  const auto* names = dynamic_table<const char>(object, DT_STRTAB);
  return file_name(soname && names ? names + soname->d_un.d_val : object.l_name);
}

std::size_t static_tls_size(const link_map& object) {
  const ElfW(Dyn)* flags = dynamic_entry(object, DT_FLAGS);
  if (!flags || (flags->d_un.d_val & DF_STATIC_TLS) == 0) return 0;
  const ElfW(Phdr)* storage = segment_of(object, PT_TLS);
  return storage ? storage->p_memsz + storage->p_align : 0;
}

Redirection::Redirection(const link_map& object) : object_(object) {
  const ElfW(Phdr)* dynamic = segment_of(object, PT_DYNAMIC);
  const auto* symbols = dynamic_table<const Symbol>(object, DT_SYMTAB);
  if (!dynamic || (dynamic->p_flags & PF_W) == 0 || !symbols) return;
  const std::size_t count = symbol_count(object);
  const long copy =
      system_call(SYS_mmap, 0, count * sizeof(Symbol), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy < 0) return;
  for (std::size_t i = 0; i < count; ++i) as<Symbol>(copy)[i] = symbols[i];
  dynamic_entry(object, DT_SYMTAB)->d_un.d_ptr = copy;
  copied_ = true;
}

void Redirection::replace(std::string_view name, Word function, Word& original) const {
  Symbol* symbol = copied_ ? find_symbol(object_, name) : nullptr;
  if (!symbol) return;
  original = object_.l_addr + symbol->st_value;
  symbol->st_value = function - object_.l_addr;
}

void remember_object(const link_map& object) {
  std::size_t place = 0;
  while (place < known_count && known_objects[place].object) ++place;
  if (place == known_objects.size()) return;
  KnownObject& known = known_objects[place];
  known.base = object.l_addr;
  copy_text(known.name, file_name(object.l_name));
  atomic(known.object) = &object;
  atomic(known_count) = std::max(known_count, place + 1);
}

void forget_object(const link_map& object) {
  for (KnownObject& known : std::span(known_objects.data(), known_count)) {
    if (known.object == &object) atomic(known.object) = nullptr;
  }
}

Name object_name_at(Word address) {
  const KnownObject* nearest = nullptr;
  for (KnownObject& known : std::span(known_objects.data(), atomic(known_count).load())) {
    if (!atomic(known.object).load() || known.base > address) continue;
    if (!nearest || known.base > nearest->base) nearest = &known;
  }
  return nearest ? nearest->name : Name{};
}

}  // namespace gdr::watcher
