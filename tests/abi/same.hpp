#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "os/shared_library.hpp"

// Compares our declaration of a call or a structure with its library's.
namespace gdr {

// Passed alike: integers and enums of one size, or pointers to things that are.
template <class Ours, class Theirs>
constexpr bool alike() {
  if constexpr (std::is_void_v<Ours>) {
    return true;
  } else if constexpr (std::is_pointer_v<Ours>) {
    return std::is_pointer_v<Theirs> && alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && !std::is_pointer_v<Theirs> &&
           std::is_class_v<Ours> == std::is_class_v<Theirs>;
  }
}

template <class Result, class... Ours, class TheirResult, class... Theirs>
constexpr bool same(Symbol<Result(Ours...)> symbol, TheirResult (* /*function*/)(Theirs...), std::string_view name) {
  return name == symbol.name && alike<Result, TheirResult>() && (alike<Ours, Theirs>() && ...);
}

#define SAME(symbol, function) static_assert(same(symbol, function, #function))
#define SAME_PLACE(Ours, member, Theirs, their_member) \
  static_assert(offsetof(Ours, member) == offsetof(Theirs, their_member))

}  // namespace gdr
