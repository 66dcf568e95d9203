# One static library per layer. A layer may include only its own headers, and those that the layers which it uses have
# in include/gdr. check_layers.cmake enforces that at every build.

# No layer waits for the archive of another, so all compile side by side.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
add_custom_target(gdr_layers_checked)

function(gdr_compile target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers
    $<$<BOOL:${GDR_WERROR}>:-Werror>
    # GCC 12 warns wrongly inside std::string and std::optional (GCC bugs 105329 and 80635), and of types that are local
    # to one file of a unity build.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-subobject-linkage>)
endfunction()

# The files of a layer are compiled as one, so that the standard library's templates are made once for all of them.
# Names that are local to a file must therefore be unique in its layer. The checks change most often, and are compiled
# in three parts.
function(gdr_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(file ${ARGN})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${file})
    if(name MATCHES "^checks/(gpu|nic)/")
      set(part devices)
    elseif(name MATCHES "^checks/(libraries|kernel_log)/")
      set(part jobs)
    else()
      set(part main)
    endif()
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${part})
  endforeach()
endfunction()

# FOREIGN are the other projects' headers that this layer alone may include.
function(gdr_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 LAYER "" "" "FOLDERS;USES;FOREIGN")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/gdr/${name}/*.hpp)
  set(allowed ${LAYER_FOREIGN} gdr/${name}/)
  foreach(folder ${LAYER_FOLDERS})
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*pp)
    list(APPEND files ${found})
    cmake_path(GET folder FILENAME prefix)
    list(APPEND allowed ${prefix}/)
  endforeach()
  list(FILTER files EXCLUDE REGEX "/main.cpp$")
  foreach(used ${LAYER_USES})
    get_target_property(inherited gdr_${used} GDR_ALLOWED)
    list(APPEND allowed ${inherited})
  endforeach()

  set(stamp ${PROJECT_BINARY_DIR}/layer-${name}.checked)
  add_custom_command(OUTPUT ${stamp} DEPENDS ${files} VERBATIM COMMENT "Checking the includes of layer ${name}"
    COMMAND ${CMAKE_COMMAND} -DLAYER=${name} "-DFILES=${files}" "-DALLOWED=${allowed}" -DSTAMP=${stamp}
            -P ${PROJECT_SOURCE_DIR}/src/check_layers.cmake)
  target_sources(gdr_layers_checked PRIVATE ${stamp})
  add_library(gdr_${name} STATIC ${files})
  gdr_compile(gdr_${name})
  gdr_compile_together(gdr_${name} ${files})
  list(TRANSFORM LAYER_USES PREPEND gdr_)
  target_link_libraries(gdr_${name} PUBLIC ${LAYER_USES})
  list(FILTER allowed INCLUDE REGEX "^(gdr/.*|base/|model/|fmt/)$")
  set_target_properties(gdr_${name} PROPERTIES GDR_ALLOWED "${allowed}")
endfunction()

gdr_layer(base FOLDERS src/base FOREIGN fmt/)
gdr_layer(model FOLDERS src/model USES base)
gdr_layer(checks FOLDERS checks USES model)
gdr_layer(diagnose FOLDERS src/diagnose USES checks)
gdr_layer(formats FOLDERS src/report src/capture src/explain src/fleet src/fabric USES diagnose
          FOREIGN nlohmann/)
gdr_layer(system FOLDERS src/system USES model FOREIGN infiniband/ libkmod.h pci/)
gdr_layer(cli FOLDERS src/cli USES formats system FOREIGN CLI/)

target_link_libraries(gdr_system PUBLIC ${CMAKE_DL_LIBS} rt -pthread)

target_precompile_headers(gdr_base PRIVATE
  <algorithm> <array> <chrono> <functional> <map> <memory> <optional> <set> <span> <string> <vector>)
foreach(layer model checks diagnose formats system cli)
  target_precompile_headers(gdr_${layer} REUSE_FROM gdr_base)
endforeach()

# Every byte of a log or of a fleet's reports passes through these, so they are worth the optimiser's time.
set_source_files_properties(src/base/messages/recognise.cpp src/fleet/object_text.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Quick,MinSizeRel>:-O2> SKIP_PRECOMPILE_HEADERS ON)
