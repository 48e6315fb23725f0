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
