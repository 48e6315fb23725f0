# All but `main`, so that tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(sg_cli STATIC ${sources})
target_link_libraries(sg_cli PUBLIC sg_link sg_daemon)

add_executable(shapeguard main.c)
target_link_libraries(shapeguard PRIVATE sg_cli)
# Binding every symbol at the start keeps that out of the first requests.
target_link_options(shapeguard PRIVATE -Wl,-z,now)
set_target_properties(shapeguard PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The man page and the shell completions, in share/ of the build folder.
set(share ${PROJECT_BINARY_DIR}/share)
file(MAKE_DIRECTORY ${share})
add_custom_command(TARGET shapeguard POST_BUILD
                   COMMAND shapeguard manual man > ${share}/shapeguard.1
                   COMMAND shapeguard manual bash > ${share}/shapeguard.bash
                   COMMAND shapeguard manual zsh > ${share}/_shapeguard
                   BYPRODUCTS ${share}/shapeguard.1 ${share}/shapeguard.bash ${share}/_shapeguard)
