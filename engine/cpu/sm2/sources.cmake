target_sources(smgate_engine PRIVATE cpu/declassify.cc cpu/wipe_stack.cc)
