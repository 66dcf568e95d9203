#pragma once

#include "checks/proof/trials.hpp"
#include "os/shared_library.hpp"
#include "os/workers/channel.hpp"

namespace gdr {

// A call that the rest depends on has failed.
struct CallFailed {
  CallResult result;
};

// The devices that calls are about, by PCI address and by RDMA name. Either may be empty.
struct CallSubject {
  std::string gpu;
  std::string nic;
};

// An object of a library, with the call that destroys it.
template <class T>
struct Owned {
  T* pointer = nullptr;
  Release release;

  T* operator->() const { return pointer; }
};

// Calls a driver's library: every call is announced, and every failure is recorded. Several threads may use
// it, and a copy is cheap.
class DriverLibrary {
 public:
  // Throws CallFailed where it cannot be loaded.
  DriverLibrary(Channel& channel, const char* soname, Domain domain = Domain::other, CallSubject subject = {});

  // The same library, for calls about other devices.
  DriverLibrary about(CallSubject subject) const;
  // Loads another library, for calls about the same devices.
  DriverLibrary load_also(const char* soname) const { return {*channel_, soname, domain_, subject_}; }

  template <class Signature>
  bool has(Symbol<Signature> symbol) const {
    return library_[symbol] != nullptr;
  }
  // `call` gets the function and returns its error, or 0.
  template <class Signature, class Call>
  CallResult invoke(Symbol<Signature> symbol, Call call) const {
    Signature* function = library_[symbol];
    return guarded(symbol.name, [&] { return function ? call(function) : CallResult::missing; });
  }
  // For functions that return their error.
  template <class Signature, class... Arguments>
  CallResult attempt(Symbol<Signature> symbol, Arguments... arguments) const {
    return invoke(symbol, [&](Signature* function) { return static_cast<int>(function(arguments...)); });
  }
  template <class Signature, class... Arguments>
  void must(Symbol<Signature> symbol, Arguments... arguments) const {
    require(attempt(symbol, arguments...));
  }
  // For functions that return a pointer, and their error in errno. Throws CallFailed.
  template <class T, class... Parameters, class... Arguments>
  T* create(Symbol<T*(Parameters...)> symbol, Arguments... arguments) const {
    T* made = nullptr;
    require(invoke(symbol, [&](auto* function) {
      errno = 0;
      made = function(arguments...);
      return made ? 0 : last_error();
    }));
    return made;
  }
  // Makes the call when the result is destroyed. It is then still about the same devices.
  template <class Signature, class... Arguments>
  Release later(Symbol<Signature> symbol, Arguments... arguments) const {
    return Release([library = *this, symbol, arguments...] { library.attempt(symbol, arguments...); });
  }
  template <class T>
  Owned<T> own(T* made, Symbol<int(T*)> destroy) const {
    Owned<T> owned{.pointer = made};
    owned.release = later(destroy, made);
    return owned;
  }
  // For inline functions, which have no symbol.
  CallResult guarded(const char* name, const std::function<int()>& call) const;

  static void require(const CallResult& result) {
    if (result.failed()) throw CallFailed{result};
  }
  // errno after a call that failed, even if that call left it at 0.
  static int last_error() { return errno != 0 ? errno : EIO; }

 private:
  std::string name_of_cuda_result(int code) const;
  void record_failure(const CallResult& result) const;

  Channel* channel_;
  Domain domain_;
  CallSubject subject_;
  SharedLibrary library_;
};

}  // namespace gdr
