#pragma once

#include <link.h>

#include "sources/job/watcher/runtime.hpp"
#include "sources/job/watcher/table.hpp"

// The job's loaded objects: the program and its libraries.
namespace gdr::watcher {

using Symbol = ElfW(Sym);

// The address of the default version of a symbol that the object defines, or 0.
Word address_of(const link_map& object, std::string_view name);
// The name that other objects know it by, else its file's.
std::string_view soname_of(const link_map& object);
// The thread-local storage that must lie in each thread's static block.
std::size_t static_tls_size(const link_map& object);

// Makes the loader resolve some of an object's symbols to other functions. It gives the loader a private copy of the
// symbol table, which serves every kind of binding. The audit interface's own la_symbind misses code built with
// -fno-plt, and before glibc 2.35 also RTLD_NOW. It must be used before the object is relocated.
class Redirection {
 public:
  explicit Redirection(const link_map& object);
  // Does nothing where the symbol is missing or no copy could be made.
  void replace(std::string_view name, Word function, Word& original) const;

 private:
  const link_map& object_;
  bool copied_ = false;
};

// The loader calls these two under its lock.
void remember_object(const link_map& object);
void forget_object(const link_map& object);
// The name of the object that holds this code. Any thread may ask at any time.
Name object_name_at(Word address);

}  // namespace gdr::watcher
