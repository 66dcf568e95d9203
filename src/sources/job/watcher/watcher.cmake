# Builds the watcher, a library without any dependency, and embeds it in the product as gdr_watcher_image.

file(GLOB watcher_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
add_library(gdr-watcher MODULE ${watcher_files})
# Sanitizers, assertions and the stack protector all need a C library.
set_target_properties(gdr-watcher PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
gdr_compile(gdr-watcher)
target_compile_options(gdr-watcher PRIVATE -O2 -fvisibility=hidden -fno-exceptions -fno-rtti -fno-builtin
  -fasynchronous-unwind-tables -fno-stack-protector -fno-sanitize=all -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(gdr-watcher PRIVATE -mno-outline-atomics)
endif()
target_link_options(gdr-watcher PRIVATE -nostdlib -s -Wl,-z,defs,-z,now,-z,relro,-z,noexecstack)

set(watcher_image ${PROJECT_BINARY_DIR}/watcher_image.cpp)
file(GENERATE OUTPUT ${watcher_image} CONTENT [[
asm(R"(
  .pushsection .rodata
  .globl gdr_watcher_image, gdr_watcher_image_end
  .hidden gdr_watcher_image, gdr_watcher_image_end
gdr_watcher_image:
  .incbin "$<TARGET_FILE:gdr-watcher>"
gdr_watcher_image_end:
  .popsection
)");
]])
target_sources(gdr PRIVATE ${watcher_image})
set_source_files_properties(${watcher_image} PROPERTIES OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/libgdr-watcher.so)
add_dependencies(gdr gdr-watcher)
