# The engine needs only the standard library, and builds alone too: cmake -S engine.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(smgate_engine LANGUAGES CXX)
  include(../cmake/Compiler.cmake)
  add_subdirectory(../base base)
endif()

smgate_compile_folder_as_shipped()

add_library(smgate_engine STATIC
  engine.cc
  meter.cc
  cpu/dispatch.cc
  cpu/features.cc
  cpu/self_test.cc
  cpu/sm3/bundle.cc
  cpu/sm3/counter_schedule.cc
  cpu/sm3/hmac.cc
  cpu/sm3/payload.cc
  cpu/sm3/sm3.cc
  cpu/sm4/gcm.cc)
target_link_libraries(smgate_engine PUBLIC smgate_base)
# Binding a symbol in the middle of an operation would save its registers below the wiped stack.
target_link_options(smgate_engine INTERFACE LINKER:-z,now)
# Unoptimised kernels are too slow to test with, so sanitizer builds optimise them too.
target_compile_options(smgate_engine PRIVATE -O2)
# Stack wiping and constant time rely on calls that the compiler cannot see into.
set_target_properties(smgate_engine PROPERTIES UNITY_BUILD OFF)

# Adds a kernel, compiled for the instructions that cpu/dispatch.cc checks for before choosing it.
function(smgate_kernel source)
  target_sources(smgate_engine PRIVATE ${source})
  # The rounds are written in the order that runs fastest, which GCC would undo. And tracking
  # variables through them would take longer than compiling them.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    set(tuning -fno-tree-reassoc -fno-tree-ter -fno-schedule-insns2 -fno-var-tracking)
  endif()
  if(SMGATE_SANITIZE MATCHES "address")
    # These checks pin every inlined temporary in memory, which makes a kernel ten times slower to
    # compile. Its loads and stores are still checked.
    list(APPEND tuning -fno-sanitize-address-use-after-scope
                       -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr)
  endif()
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${tuning};${ARGN}")
endfunction()

smgate_kernel(cpu/sm3/portable.cc)
smgate_kernel(cpu/sm4/portable.cc)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(avx2 -mavx2 -mbmi -mbmi2)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  set(aes -maes -mpclmul)
  set(vaes ${aes} -mvaes -mvpclmulqdq)
  smgate_kernel(cpu/sm3/sse.cc -msse4.1)
  smgate_kernel(cpu/sm3/avx2.cc ${avx2})
  smgate_kernel(cpu/sm3/avx2_halves.cc ${avx2} -DSMGATE_VECTORS_IN_HALVES)
  smgate_kernel(cpu/sm3/avx512.cc ${avx512})
  smgate_kernel(cpu/sm4/sse_aes.cc -msse4.1 ${aes})
  smgate_kernel(cpu/sm4/avx2_aes.cc ${avx2} ${aes})
  smgate_kernel(cpu/sm4/avx2_vaes.cc ${avx2} ${vaes})
  smgate_kernel(cpu/sm4/avx2_gfni.cc ${avx2} ${vaes} -mgfni)
  smgate_kernel(cpu/sm4/avx512_gfni.cc ${avx512} ${vaes} -mgfni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  smgate_kernel(cpu/sm3/neon.cc)
  smgate_kernel(cpu/sm4/neon_aes.cc -march=armv8-a+crypto)
endif()

include(cpu/sm2/sources.cmake)
add_subdirectory(gpu)

add_library(smgate_engine_paths STATIC check/paths.cc)
target_link_libraries(smgate_engine_paths PUBLIC smgate_engine)

add_executable(smgate-engine-check check/compare.cc check/main.cc check/vectors.cc)
target_link_libraries(smgate-engine-check PRIVATE smgate_engine_paths)
