add_library(smgate_envelope STATIC attachment.cc check.cc fields.cc hashes.cc header.cc open.cc seal.cc
            transcript.cc)
target_link_libraries(smgate_envelope PUBLIC smgate_engine smgate_proto)
