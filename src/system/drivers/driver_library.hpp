#pragma once

#include "gdr/model/trials.hpp"
#include "system/shared_library.hpp"
#include "system/workers/channel.hpp"

namespace gdr {

// A call that the rest depends on has failed.
struct CallFailed {
  CallResult result;
};

// The way into CUDA, NVML, verbs and NCCL: every call is announced, and every failure is recorded.
class DriverLibrary {
 public:
  using NameResult = std::string (*)(Channel&, const SharedLibrary&, int);

  // Throws CallFailed where it cannot be loaded.
  DriverLibrary(Channel& channel, const char* soname, NameResult name_result = nullptr);

  // `invoke` gets the function and returns its error, or 0.
  template <class Signature, class Invoke>
  CallResult invoke(Symbol<Signature> symbol, Invoke invoke) {
    Signature* function = library_[symbol];
    return guarded(symbol.name, [&] { return function ? invoke(function) : CallResult::missing; });
  }
  // For functions that return their error.
  template <class Signature, class... Arguments>
  CallResult attempt(Symbol<Signature> symbol, Arguments... arguments) {
    return invoke(symbol, [&](Signature* function) { return static_cast<int>(function(arguments...)); });
  }
  template <class Signature, class... Arguments>
  void must(Symbol<Signature> symbol, Arguments... arguments) {
    require(attempt(symbol, arguments...));
  }
  template <class Signature, class... Arguments>
  Release later(Symbol<Signature> symbol, Arguments... arguments) {
    return Release([=, this] { attempt(symbol, arguments...); });
  }
  // For inline functions, which have no symbol.
  CallResult guarded(const char* name, const std::function<int()>& call);

  static void require(const CallResult& result) {
    if (result.failed()) throw CallFailed{result};
  }
  // The NIC that the following calls concern.
  void concern(std::string nic) { nic_ = std::move(nic); }

 private:
  Channel& channel_;
  SharedLibrary library_;
  NameResult name_result_;
  std::string nic_;
};

}  // namespace gdr
