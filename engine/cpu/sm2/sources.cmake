target_sources(smgate_engine PRIVATE
  cpu/declassify.cc
  cpu/wipe_stack.cc
  cpu/sm2/cipher.cc
  cpu/sm2/curve.cc
  cpu/sm2/key_tables.cc
  cpu/sm2/keys.cc
  cpu/sm2/modular.cc
  cpu/sm2/signature.cc)

smgate_kernel(cpu/sm2/kernels_portable.cc)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  # Its BMI2 is all in assembly, so the inline code that it shares stays fit for any CPU.
  smgate_kernel(cpu/sm2/kernels_mulx.cc)
  smgate_kernel(cpu/sm2/kernels_avx2.cc ${avx2})
  smgate_kernel(cpu/sm2/kernels_ifma.cc ${avx512} -mavx512ifma)
endif()

# ThreadSanitizer makes the arithmetic 20 times slower, and has nothing to find there: what threads
# share is in curve.cc and key_tables.cc.
if(SMGATE_SANITIZE MATCHES "thread")
  foreach(isa portable mulx avx2 ifma)
    set_property(SOURCE cpu/sm2/kernels_${isa}.cc APPEND PROPERTY COMPILE_OPTIONS
                 -fno-sanitize=thread)
  endforeach()
endif()
