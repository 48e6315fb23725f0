# One cmocka program for each test_*.c in `folder`, linked with the libraries that follow.
function(add_unit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/test_*.c)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${ARGN} PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
endfunction()


if(SHAPEGUARD_SANITIZE MATCHES fuzzer)
  add_subdirectory(fuzz)
endif()
add_library(solver_test_support STATIC unit/solver/support.c unit/solver/generate.c)
target_link_libraries(solver_test_support PUBLIC sg_solver PkgConfig::CMOCKA)
add_unit_tests(unit/solver solver_test_support)
add_dependencies(test_bit_vectors shapeguard)
target_link_libraries(test_bit_vectors PRIVATE sg_service)
target_compile_definitions(test_bit_vectors PRIVATE SG_PROGRAM="$<TARGET_FILE:shapeguard>")

add_unit_tests(unit/server sg_service)
target_link_options(test_disputes PRIVATE LINKER:--wrap=sg_decide)
add_dependencies(test_pool shapeguard)
target_compile_definitions(test_pool PRIVATE SG_PROGRAM="$<TARGET_FILE:shapeguard>")

add_library(failing_memory OBJECT support/failing_memory.c)
target_link_options(failing_memory INTERFACE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc
                    LINKER:--wrap=sg_arena_alloc_in_new_block,--wrap=sg_arena_release)
target_link_libraries(test_allocations PRIVATE failing_memory)
add_executable(shapeguard_failing ${PROJECT_SOURCE_DIR}/clients/cli/main.c)
target_link_libraries(shapeguard_failing PRIVATE failing_memory sg_cli)

add_unit_tests(unit/client libshapeguard)
add_dependencies(test_library shapeguard)
set_tests_properties(test_library PROPERTIES ENVIRONMENT SHAPEGUARD_BIN=$<TARGET_FILE:shapeguard>)

add_executable(plain_z3 bench/plain_z3.c)
target_include_directories(plain_z3 SYSTEM PRIVATE ${Z3_INCLUDE_DIR})
target_link_libraries(plain_z3 PRIVATE sg_service ${Z3_LIBRARY})
