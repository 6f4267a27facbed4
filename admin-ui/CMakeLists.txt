# The target `console` builds the admin console into console/, beside smgate, which serves it from
# there. It always exists, so that scripts need not ask whether it can be built.
option(SMGATE_CONSOLE "Build the admin console, which needs Node.js 18 or later and npm" ON)
if(NOT SMGATE_CONSOLE)
  add_custom_target(console)
  return()
endif()

find_program(SMGATE_NODE NAMES node nodejs)
find_program(SMGATE_NPM npm)
if(NOT SMGATE_NODE OR NOT SMGATE_NPM)
  string(CONCAT why "The admin console is left out, since Node.js or npm is missing. "
                "Run tools/setup.sh console and configure again, or set SMGATE_CONSOLE to OFF.")
  message(NOTICE "${why}")
  add_custom_target(console COMMAND ${CMAKE_COMMAND} -E echo "${why}" VERBATIM)
  return()
endif()

# npm works on a copy, so a build writes nothing in the source tree.
set(work ${CMAKE_CURRENT_BINARY_DIR})
set(manifests .npmrc package.json package-lock.json)
list(TRANSFORM manifests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(
  OUTPUT ${work}/installed
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} ${work}
  COMMAND ${SMGATE_NPM} ci --omit=dev --prefer-offline --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch installed
  DEPENDS ${manifests}
  WORKING_DIRECTORY ${work}
  COMMENT "Fetching the console's libraries"
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.ts src/*.tsx src/*.css static/*
     ${PROJECT_SOURCE_DIR}/proto/*.proto)
set(output ${PROJECT_BINARY_DIR}/console)
add_custom_command(
  OUTPUT ${output}/index.html ${output}/console.js ${output}/console.css
  COMMAND ${CMAKE_COMMAND} -E rm -rf src static
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/src src
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/static static
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/build.js
          ${CMAKE_CURRENT_SOURCE_DIR}/tsconfig.json .
  COMMAND ${CMAKE_COMMAND} -E env PROTOC=${Protobuf_PROTOC_EXECUTABLE} ${SMGATE_NODE} build.js
          ${output} ${PROJECT_SOURCE_DIR}/proto
  DEPENDS ${work}/installed build.js tsconfig.json ${sources}
  WORKING_DIRECTORY ${work}
  COMMENT "Building the console"
  VERBATIM)
add_custom_target(console ALL DEPENDS ${output}/index.html)
