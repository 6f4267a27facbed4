# Builds smgate-gpu-NAME.so, and the benchmark's smgate-lab-NAME.so, with each device compiler that
# there is. These are custom commands because CMake 3.25 cannot find Debian's HIP.
string(COMPARE EQUAL ${CMAKE_BUILD_TYPE} Release is_release)
option(SMGATE_GPU_PLUGINS "Build a GPU plugin with each of nvcc and hipcc that is found" ${is_release})
set(SMGATE_CUDA_ARCHITECTURES 80 89 90 CACHE STRING "For nvcc; later GPUs compile the last one's PTX")
set(SMGATE_HIP_ARCHITECTURES gfx906 gfx90a CACHE STRING "For hipcc")

add_custom_target(smgate_gpu_plugins)
add_custom_target(smgate_gpu_labs)
if(NOT SMGATE_GPU_PLUGINS OR CMAKE_CROSSCOMPILING)
  return()
endif()

# smgate_gpu_backend(NAME COMPILER command... COMPILE flag... LINK flag...)
function(smgate_gpu_backend name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMPILER;COMPILE;LINK")
  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  foreach(source plugin/kernels plugin/backend bench/lab)
    cmake_path(GET source FILENAME stem)
    set(${stem} ${CMAKE_CURRENT_BINARY_DIR}/${stem}.${name}.o)
    add_custom_command(OUTPUT ${${stem}} DEPENDS ${source}.cu DEPFILE ${${stem}}.d VERBATIM
      COMMAND ${arg_COMPILER} ${arg_COMPILE} -std=c++17 -O3 -I${here}/../.. -MD -MF ${${stem}}.d
              -c ${here}/${source}.cu -o ${${stem}})
  endforeach()

  set(plugin ${PROJECT_BINARY_DIR}/smgate-gpu-${name}.so)
  set(lab_library ${PROJECT_BINARY_DIR}/smgate-lab-${name}.so)
  add_custom_command(OUTPUT ${plugin} DEPENDS ${kernels} ${backend} VERBATIM
    COMMAND ${arg_COMPILER} ${arg_LINK} -shared ${kernels} ${backend} -o ${plugin})
  add_custom_command(OUTPUT ${lab_library} DEPENDS ${kernels} ${lab} VERBATIM
    COMMAND ${arg_COMPILER} ${arg_LINK} -shared ${kernels} ${lab} -o ${lab_library})
  add_custom_target(smgate_gpu_${name} DEPENDS ${plugin})
  add_custom_target(smgate_lab_${name} DEPENDS ${lab_library})
  add_dependencies(smgate_lab_${name} smgate_gpu_${name})
  add_dependencies(smgate_gpu_plugins smgate_gpu_${name})
  add_dependencies(smgate_gpu_labs smgate_lab_${name})
  message(STATUS "GPU plugin: ${plugin}")
endfunction()

find_program(SMGATE_NVCC nvcc PATHS /usr/local/cuda/bin)
if(SMGATE_NVCC)
  # An older toolkit builds the architectures that it knows.
  execute_process(COMMAND ${SMGATE_NVCC} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  set(targets "")
  foreach(architecture IN LISTS SMGATE_CUDA_ARCHITECTURES)
    if(known MATCHES "sm_${architecture}\n")
      list(APPEND targets -gencode=arch=compute_${architecture},code=sm_${architecture})
      set(last compute_${architecture})
    endif()
  endforeach()
  if(targets)
    # NVIDIA's wheels keep the runtime in lib, where nvcc does not look.
    cmake_path(GET SMGATE_NVCC PARENT_PATH nvcc_folder)
    smgate_gpu_backend(cuda
      COMPILER ${SMGATE_NVCC} ${targets} -gencode=arch=${last},code=${last}
      COMPILE -Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra
      LINK -cudart=static -L${nvcc_folder}/../lib)
  else()
    message(WARNING "${SMGATE_NVCC} knows none of SMGATE_CUDA_ARCHITECTURES: no CUDA plugin.")
  endif()
endif()

find_program(SMGATE_HIPCC hipcc PATHS /opt/rocm/bin /opt/dtk/bin)
if(SMGATE_HIPCC)
  list(TRANSFORM SMGATE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE targets)
  # Left to itself, hipcc hands the work to nvcc if it finds that.
  smgate_gpu_backend(hip
    COMPILER ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${SMGATE_HIPCC} ${targets}
    COMPILE -x hip -fPIC -fvisibility=hidden -Wall -Wextra
    # The plugin and the lab have kernels of the same names, and each must launch its own.
    LINK -Wl,-Bsymbolic)
endif()
