target_sources(smgate_engine PRIVATE
  cpu/declassify.cc
  cpu/wipe_stack.cc
  cpu/sm2/cipher.cc
  cpu/sm2/curve.cc
  cpu/sm2/kernels_portable.cc
  cpu/sm2/keys.cc
  cpu/sm2/modular.cc
  cpu/sm2/signature.cc)
