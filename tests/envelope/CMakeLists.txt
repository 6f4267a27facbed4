smgate_test(envelope_test
            SOURCES attachment_test.cc fields_test.cc fixture.cc header_test.cc open_test.cc
                    reference_test.cc seal_test.cc
            LIBRARIES smgate_envelope nlohmann_json::nlohmann_json)

add_test(NAME Reference.ReproducesTheVectorsAndTheWorkedExamples
         COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/reference.py check-vectors)
