target_sources(smgate_engine PRIVATE
  cpu/declassify.cc
  cpu/wipe_stack.cc
  cpu/sm2/cipher.cc
  cpu/sm2/curve.cc
  cpu/sm2/kernels_portable.cc
  cpu/sm2/key_tables.cc
  cpu/sm2/keys.cc
  cpu/sm2/modular.cc
  cpu/sm2/signature.cc)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(smgate_engine PRIVATE
    cpu/sm2/kernels_avx2.cc
    cpu/sm2/kernels_ifma.cc
    cpu/sm2/kernels_mulx.cc)
  set_source_files_properties(cpu/sm2/kernels_avx2.cc PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi2")
  set_source_files_properties(cpu/sm2/kernels_ifma.cc PROPERTIES
                              COMPILE_OPTIONS "-mavx512f;-mavx512dq;-mavx512vl;-mavx512ifma;-mbmi2")
endif()
