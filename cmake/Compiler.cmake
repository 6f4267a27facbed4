# Language, warning and sanitizer settings, shared by the whole tree and by `cmake -S engine`.
include_guard(GLOBAL)

option(SMGATE_WERROR "Treat compiler warnings as errors" OFF)
set(SMGATE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEV "-O0")

# Has a Dev build compile the calling folder as a Release build does, so that the two share a cache.
macro(smgate_compile_folder_as_shipped)
  set(CMAKE_CXX_FLAGS_DEV "${CMAKE_CXX_FLAGS_RELEASE}")
endmacro()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -fstack-protector-strong -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC 12 reports it falsely on "text" + std::string.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_compile_options(-Wno-deprecated-declarations) # It finds one inside libstdc++ 12's stable_sort.
endif()
if(SMGATE_WERROR)
  add_compile_options(-Werror)
endif()
if(SMGATE_SANITIZE)
  add_compile_options(-fsanitize=${SMGATE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SMGATE_SANITIZE})
endif()

find_program(SMGATE_CCACHE ccache)
if(SMGATE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Paths relative to the checkout let every clone share one cache.
  get_filename_component(checkout ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${checkout}
                                  CCACHE_NOHASHDIR=1 ${SMGATE_CCACHE})
endif()
find_program(SMGATE_MOLD mold)
if(SMGATE_MOLD AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=mold)
endif()
