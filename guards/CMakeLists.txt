file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(sg_guards STATIC ${sources})
target_link_libraries(sg_guards PUBLIC sg_solver)
