#pragma once

#include <dlfcn.h>

#include <memory>
#include <string>

namespace gdr {

// A function of a library that is loaded at run time.
template <class Signature>
struct Symbol {
  using Type = Signature;
  const char* name;
  const char* version = nullptr;
};

// Takes the type from the real header, and the name from the same word.
#define GDR_SYMBOL(name, ...) \
  ::gdr::Symbol<decltype(::name)> { #name __VA_OPT__(, ) __VA_ARGS__ }

// A library that was loaded at run time. Copies share it.
class SharedLibrary {
 public:
  // Driver libraries start threads, so their code stays mapped.
  explicit SharedLibrary(const char* soname) {
    if (void* handle = dlopen(soname, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE)) {
      handle_.reset(handle, dlclose);
    } else {
      error_ = dlerror();
    }
  }

  explicit operator bool() const { return handle_ != nullptr; }
  const std::string& error() const { return error_; }

  // Null where the library is too old.
  template <class Signature>
  Signature* operator[](Symbol<Signature> symbol) const {
    void* handle = handle_.get();
    return reinterpret_cast<Signature*>(symbol.version ? dlvsym(handle, symbol.name, symbol.version)
                                                       : dlsym(handle, symbol.name));
  }

 private:
  std::shared_ptr<void> handle_;
  std::string error_;
};

}  // namespace gdr
