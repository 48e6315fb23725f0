file(GLOB sources CONFIGURE_DEPENDS *.c base/*.c lang/*.c algebra/*.c prove/*.c size/*.c)
add_library(sg_solver STATIC ${sources})
target_link_libraries(sg_solver PUBLIC PkgConfig::GMP m)
